package io.lockstep.internal.matrix;

import io.lockstep.DistributedVector;
import io.lockstep.MatrixBlock;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.internal.RowOrder;
import io.lockstep.internal.run.RankScope;
import io.lockstep.internal.vector.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/** A matrix inside a rank's function: captured from the driver, or a product made there. */
final class InRunMatrix implements MatrixHandle {
  private static final long serialVersionUID = 1L;

  private final MatrixInfo info;
  private final RowOrder order;

  /** Null for a product, which belongs to the function that made it. */
  private final @Nullable Spread captured;

  private transient @Nullable RankMatrix product;

  private InRunMatrix(
      MatrixInfo info, RowOrder order, @Nullable Spread captured, @Nullable RankMatrix product) {
    this.info = info;
    this.order = order;
    this.captured = captured;
    this.product = product;
  }

  static InRunMatrix captured(Spread spread) {
    return new InRunMatrix(spread.info(), spread.order(), spread, null);
  }

  @Override
  public MatrixInfo info() {
    if (captured == null && product == null) {
      throw info.closed();
    }
    return info;
  }

  @Override
  public RowOrder order() {
    return order;
  }

  @Override
  public <T> T reduce(String what, Reduction<T> reduction) {
    return reduction.run(open());
  }

  @Override
  public DistributedVector labels(int index) {
    return adopt(open().labels(index), order);
  }

  @Override
  public DistributedVector times(double[] x) {
    return adopt(open().times(Region.of(x)), order);
  }

  @Override
  public DistributedVector times(DistributedVector x) {
    RankMatrix matrix = open();
    try (Block whole = Vectors.open(x, matrix.replicated(), matrix.comm.placement())) {
      return adopt(matrix.times(whole.region()), order);
    }
  }

  @Override
  public DistributedVector transposeTimes(DistributedVector y) {
    RankMatrix matrix = open();
    try (Block weights = Vectors.open(y, matrix.distribution, matrix.comm.placement())) {
      return adopt(matrix.transposeTimes(weights.region()), RowOrder.NONE);
    }
  }

  @Override
  public MatrixHandle times(double[] factor, int count) {
    RankMatrix left = open();
    MatrixInfo result = info.times(count);
    Rows rows = left.times(left.rows, factor, result);
    RankScope.current().own(rows);
    return new InRunMatrix(
        result, order, null, new RankMatrix(result, left.distribution, rows, left.rank, left.comm));
  }

  @Override
  public Dataset<Row> toDataFrame() {
    throw new IllegalStateException(
        "A rank cannot make a DataFrame. Call toDataFrame on the driver, outside Lockstep.run.");
  }

  @Override
  public Dataset<Row> toDataFrame(String column, DistributedVector values) {
    return toDataFrame();
  }

  @Override
  public MatrixBlock block() {
    return new LocalRows(open());
  }

  /** A captured matrix is the driver's to close. */
  @Override
  public void close() {
    if (product != null) {
      RankScope.current().free(product.rows);
      product = null;
    }
  }

  private RankMatrix open() {
    RankScope scope = RankScope.current();
    if (captured != null) {
      return captured.open(scope.rank(), scope.comm());
    }
    if (product == null) {
      throw info.closed();
    }
    return product;
  }

  private DistributedVector adopt(Block block, RowOrder elements) {
    return Vectors.adopt("product of " + info.name(), block, elements);
  }
}
