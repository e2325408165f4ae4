package io.lockstep.internal.matrix;

import io.lockstep.DistributedMatrix;
import io.lockstep.DistributedVector;
import io.lockstep.MatrixBlock;
import io.lockstep.barrier.internal.data.HandedOn;
import io.lockstep.barrier.internal.driver.Retry;
import io.lockstep.barrier.internal.executor.NotStartedException;
import io.lockstep.barrier.internal.executor.RankJob;
import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.internal.RowOrder;
import io.lockstep.internal.Session;
import io.lockstep.internal.catalyst.Datasets;
import io.lockstep.internal.run.Captured;
import io.lockstep.internal.run.Captures;
import io.lockstep.internal.vector.Vectors;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** The driver's handle on a matrix. Thread-safe. */
public final class StoredMatrix implements MatrixHandle, Captured, RowOrder.Dependent {
  private static final long serialVersionUID = 1L;

  private final transient Session session;
  private final transient Lineage lineage;
  private final transient MatrixInfo info;
  private final transient AtomicBoolean closed = new AtomicBoolean();
  private transient volatile Spread latest;
  private transient long generation;
  private transient int pins;

  private StoredMatrix(Session session, Lineage lineage) {
    this.session = session;
    this.lineage = lineage;
    Settings settings = session.settings();
    try {
      latest =
          session
              .cluster()
              .withRanks(
                  settings,
                  "make " + lineage.description(),
                  layout -> lineage.place(layout, settings));
    } catch (RuntimeException e) {
      lineage.free();
      throw e;
    }
    info = latest.info();
  }

  public static StoredMatrix load(Session session, VectorSource source) {
    session.checkOwns(source.selected.sparkSession().sparkContext());
    return new StoredMatrix(session, new LoadedRows(session.cluster(), source));
  }

  /** What stands behind a matrix on the driver. */
  public static StoredMatrix of(DistributedMatrix matrix) {
    if (((MatrixFacade) matrix).handle instanceof StoredMatrix stored) {
      return stored;
    }
    throw new IllegalStateException(
        "A rank cannot start a job. Make this call on the driver, outside Lockstep.run.");
  }

  @Override
  public MatrixInfo info() {
    if (closed.get()) {
      throw info.closed();
    }
    return info;
  }

  @Override
  public <T> T reduce(String what, Reduction<T> reduction) {
    return session
        .cluster()
        .<T>reduce(
            session.settings(),
            what + " of " + info().description(),
            layout -> {
              Spread spread = place(layout);
              return (rank, comm) -> reduction.run(spread.open(rank, comm));
            });
  }

  /** The DataFrame that was loaded, with the rows as vectors in this column. A product has none. */
  public Optional<Dataset<Row>> source(String column) {
    return lineage instanceof LoadedRows loaded
        ? Optional.of(loaded.source().withMlVectors(column))
        : Optional.empty();
  }

  @Override
  public DistributedVector labels(int index) {
    return MatrixProduct.labels(this, index);
  }

  @Override
  public DistributedVector times(double[] x) {
    return MatrixProduct.times(this, x);
  }

  @Override
  public DistributedVector times(DistributedVector x) {
    return MatrixProduct.times(this, x);
  }

  @Override
  public DistributedVector transposeTimes(DistributedVector y) {
    return MatrixProduct.transposeTimes(this, y);
  }

  @Override
  public MatrixHandle times(double[] factor, int count) {
    var product =
        new StoredMatrix(
            session, new ProductRows(session.cluster(), this, factor, info().times(count)));
    product.order().addDependent(product);
    retain();
    return product;
  }

  @Override
  public Dataset<Row> toDataFrame() {
    StructType schema = info().schemaWith(info.column());
    return handOn(
        schema,
        (layout, rdd) -> {
          Spread spread = place(layout);
          return (rank, comm) -> {
            RowExport.rows(spread.open(rank, comm), schema, rdd);
            return true;
          };
        });
  }

  @Override
  public Dataset<Row> toDataFrame(String column, DistributedVector values) {
    StructType schema =
        info().schemaWith(DataTypes.createStructField(column, DataTypes.DoubleType, false));
    return handOn(
        schema,
        (layout, rdd) -> {
          Spread spread = place(layout);
          spread.order().checkPairsWith(Vectors.order(values));
          Vectors.Operand operand = Vectors.operand(session, values, layout);
          return (rank, comm) -> {
            try (Block block = operand.open(rank, comm, spread.distribution(), comm.placement())) {
              RowExport.values(spread.open(rank, comm), block.region(), schema, rdd);
            }
            return true;
          };
        });
  }

  @Override
  public MatrixBlock block() {
    throw new IllegalStateException(
        "The driver holds no block of %s. Call block inside Lockstep.run."
            .formatted(info.description()));
  }

  @Override
  public void close() {
    if (!closed.getAndSet(true)) {
      freeIfUnwanted();
    }
  }

  @Override
  public Session session() {
    return session;
  }

  @Override
  public RowOrder order() {
    return latest.order();
  }

  @Override
  public boolean isOpen() {
    return !closed.get();
  }

  @Override
  public String toString() {
    return info.description();
  }

  @Override
  public void restore(Layout layout) {
    place(layout);
  }

  @Override
  public synchronized void pin() {
    pins++;
  }

  @Override
  public synchronized void unpin() {
    pins--;
    freeIfUnwanted();
  }

  /** Lends the rows to a product that is being made, even if they have been closed since. */
  <T> T lend(Layout layout, Function<Spread, T> use) {
    pin();
    try {
      return use.apply(placeEvenIfClosed(layout));
    } finally {
      unpin();
    }
  }

  /** Becomes part of a product's lineage. */
  void retain() {
    lineage.retain();
  }

  private synchronized void freeIfUnwanted() {
    if (closed.get() && pins == 0) {
      lineage.free();
    }
  }

  private synchronized Spread place(Layout layout) {
    if (closed.get()) {
      throw info.closed();
    }
    return placeEvenIfClosed(layout);
  }

  synchronized Spread placeEvenIfClosed(Layout layout) {
    // Rows that another thread has just placed on newer ranks would look lost.
    if (layout.generation() < generation) {
      throw new NotStartedException("A newer communicator has replaced this one.", null);
    }
    generation = layout.generation();
    latest = lineage.place(layout, session.settings());
    return latest;
  }

  private Dataset<Row> handOn(
      StructType schema, BiFunction<Layout, Integer, RankJob<Boolean>> prepare) {
    try (var attempts =
        new HandedOn.Attempts<InternalRow>(session.cluster().context(), "toDataFrame")) {
      session
          .cluster()
          .run(
              session.settings(),
              "toDataFrame of " + info.description(),
              Retry.AFTER_LOSS,
              layout -> prepare.apply(layout, attempts.next(layout)));
      return Datasets.fromRows(session.spark(), attempts.keepLast(), schema);
    }
  }

  private Object writeReplace() {
    if (closed.get()) {
      throw info.closed();
    }
    Captures.note(this);
    return InRunMatrix.captured(latest);
  }
}
