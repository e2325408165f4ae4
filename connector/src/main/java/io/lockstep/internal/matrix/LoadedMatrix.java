package io.lockstep.internal.matrix;

import io.lockstep.barrier.internal.data.Account;
import io.lockstep.barrier.internal.data.Load;
import io.lockstep.barrier.internal.data.Loader;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.ColumnKernels.Measure;
import io.lockstep.core.internal.block.ColumnMoments;
import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.util.CallSite;
import io.lockstep.internal.Session;
import io.lockstep.internal.catalyst.Datasets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.sql.catalyst.InternalRow;

/** The driver's handle on a matrix's blocks. */
public final class LoadedMatrix {
  private final Session session;
  private final String description;
  private final Load<InternalRow, Shape> load;
  private final Shape shape;
  private final DataType type;
  private final AtomicBoolean closed = new AtomicBoolean();

  private LoadedMatrix(
      Session session,
      String description,
      Load<InternalRow, Shape> load,
      Shape shape,
      DataType type) {
    this.session = session;
    this.description = description;
    this.load = load;
    this.shape = shape;
    this.type = type;
  }

  public static LoadedMatrix load(Session session, VectorSource source) {
    session.checkOwns(source.selected.sparkSession().sparkContext());
    Settings settings = session.settings();
    var reader = new SegmentReader(source.name, CallSite.find(), source.reader);
    String description = "the matrix '%s' from %s".formatted(source.name, reader.origin());
    Loader<InternalRow, Shape> keepAll =
        (rows, rank) -> {
          List<Segment> segments = new ArrayList<>();
          Shape shape = reader.read(rows, rank.pool(), Integer.MAX_VALUE, segments::addAll);
          return new Loader.Part<>(new Segments(segments), shape);
        };
    var load = new Load<>(session.cluster(), description, Datasets.rows(source.selected), keepAll);
    try {
      List<Shape> parts =
          session
              .cluster()
              .withRanks(
                  settings,
                  "load " + description,
                  layout -> load.account(layout, settings).summaries());
      return new LoadedMatrix(
          session, description, load, Shape.of(parts, source), source.reader.type());
    } catch (RuntimeException e) {
      load.free();
      throw e;
    }
  }

  public Shape shape() {
    checkOpen();
    return shape;
  }

  public DataType type() {
    return type;
  }

  public ColumnMoments measure(Measure measure) {
    int width = shape().width();
    Settings settings = session.settings();
    return session
        .cluster()
        .<ColumnMoments>reduce(
            settings,
            "column statistics of " + description,
            layout -> {
              Account<Shape> account = load.account(layout, settings);
              return (rank, comm) -> {
                var block =
                    new Segments(
                        account.heldBy(rank, Segments.class).values().stream()
                            .flatMap(part -> part.list().stream())
                            .toList());
                return block
                    .whileReading(() -> rank.columnKernels().measure(block.list(), width, measure))
                    .allReduce(comm, measure);
              };
            });
  }

  public void close() {
    if (!closed.getAndSet(true)) {
      load.free();
    }
  }

  private void checkOpen() {
    if (closed.get()) {
      throw new IllegalStateException(
          "Cannot use %s: it is closed. Load it again, or close it later.".formatted(description));
    }
  }
}
