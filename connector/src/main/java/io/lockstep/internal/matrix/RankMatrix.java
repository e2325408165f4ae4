package io.lockstep.internal.matrix;

import io.lockstep.MatrixBlock;
import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.core.Communicator;
import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.block.ColumnKernels.Measure;
import io.lockstep.core.internal.block.ColumnMoments;
import io.lockstep.core.internal.block.MatrixKernels;
import io.lockstep.core.internal.block.SecondMoments;
import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.block.SegmentMover;
import io.lockstep.core.internal.block.Tile;
import io.lockstep.core.internal.block.TileReader;
import io.lockstep.core.internal.block.Triangle;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.ManagedBuffer;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Distribution;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;

/** A matrix as one rank sees it, with the operations that all ranks run together. */
public final class RankMatrix {
  public final MatrixInfo info;
  final Distribution distribution;
  final Rows rows;
  public final Rank rank;
  public final Communicator comm;

  RankMatrix(MatrixInfo info, Distribution distribution, Rows rows, Rank rank, Communicator comm) {
    this.info = info;
    this.distribution = distribution;
    this.rows = rows;
    this.rank = rank;
    this.comm = comm;
  }

  public ColumnMoments measure(Measure measure) {
    return rows.whileReading(
            () -> rank.kernels().columns().measure(rows.segments(), info.width(), measure))
        .allReduce(comm, measure);
  }

  public Triangle gram() {
    return rows.whileReading(() -> secondMoments().gram(info.width()));
  }

  public Triangle covariance() {
    return rows.whileReading(() -> secondMoments().covariance(measure(Measure.ALL)));
  }

  public Triangle correlation() {
    return rows.whileReading(() -> secondMoments().correlation(measure(Measure.ALL)));
  }

  /** As {@link SecondMoments#scatter}, with a weight for each of this rank's rows. */
  public Triangle scatter(
      double[] means, double[] remainders, double[] deviations, double total, Region weights) {
    return rows.whileReading(
        () -> secondMoments().scatter(means, remainders, deviations, total, bySegment(weights)));
  }

  public MatrixBlock block() {
    return new LocalRows(this);
  }

  /** Lends this rank's segments, which stay alive until the work is done. */
  public <T> T withSegments(Function<List<Segment>, T> work) {
    return rows.whileReading(() -> work.apply(rows.segments()));
  }

  /** Copies a label column to a double for each of this rank's rows. */
  public void copyLabels(int label, Region target) {
    var reader = new TileReader();
    long at = 0;
    for (Tile tile : Tile.cached(rows.labels(), 1)) {
      double[] cells = reader.read(tile);
      for (int row = 0; row < tile.rows(); row++) cells[row] = cells[row * tile.width() + label];
      Region.of(cells).slice(0, tile.rows()).copyTo(target.slice(at, tile.rows()));
      at += tile.rows();
    }
  }

  /** A label column as a new vector, laid out as the rows are. */
  Block labels(int label) {
    return fill(distribution, column -> copyLabels(label, column.region()));
  }

  /** A new vector, laid out as the rows are. */
  Block times(Region x) {
    return fill(
        distribution,
        product -> kernels().times(rows.segments(), x, 1, bySegment(product.region())));
  }

  /** A new vector, whole on every rank, from one that is laid out as the rows are. */
  Block transposeTimes(Region y) {
    return fill(
        replicated(),
        sum -> {
          kernels().transposeTimes(rows.segments(), bySegment(y), sum.region());
          comm.allReduce(sum.values(), ReduceOp.SUM);
        });
  }

  /** New rows, with copies of the ids and labels. The factor lies column after column. */
  Rows times(Rows part, double[] factor, MatrixInfo product) {
    try (var values = mover(product);
        var ids = idMover(product)) {
      var result =
          new Rows(
              part.segments().stream()
                  .map(each -> values.blank(each.rows(), product.width()))
                  .toList(),
              part.whileReading(() -> copy(part.ids(), ids)),
              part.whileReading(() -> copy(part.labels(), ids)));
      List<Region> targets =
          result.segments().stream().map(each -> each.values().region()).toList();
      part.whileReading(
          () -> {
            kernels().times(part.segments(), Region.of(factor), product.width(), targets);
            return true;
          });
      values.keep();
      ids.keep();
      return result;
    }
  }

  /** The layout of a vector with an element for each column. */
  Distribution replicated() {
    return Distribution.of(Distribution.Kind.REPLICATED, info.width(), comm.size());
  }

  SegmentMover mover(MatrixInfo of) {
    return new SegmentMover(rank.pool(), "matrix " + of.name(), of.origin());
  }

  SegmentMover idMover(MatrixInfo of) {
    return new SegmentMover(rank.memory().pool(Placement.HOST), "ids of " + of.name(), of.origin());
  }

  private static List<Segment> copy(List<Segment> segments, SegmentMover mover) {
    return Tile.cut(segments, Segment::rows).stream().map(mover::copy).toList();
  }

  private Block fill(Distribution layout, Consumer<Block> work) {
    Allocation values =
        rank.pool()
            .allocate(
                "product of " + info.name(),
                info.origin(),
                DataType.FLOAT64,
                layout.count(comm.rank()));
    var block = new Block(layout, ManagedBuffer.owning(values));
    try {
      return rows.whileReading(
          () -> {
            work.accept(block);
            return block;
          });
    } catch (RuntimeException e) {
      block.close();
      throw e;
    }
  }

  private List<Region> bySegment(Region perRow) {
    List<Region> parts = new ArrayList<>();
    long at = 0;
    for (Segment segment : rows.segments()) {
      parts.add(perRow.slice(at, segment.rows()));
      at += segment.rows();
    }
    return parts;
  }

  private SecondMoments secondMoments() {
    return new SecondMoments(comm, kernels(), rows.segments());
  }

  private MatrixKernels kernels() {
    return rank.kernels().products();
  }
}
