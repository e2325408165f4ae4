package io.lockstep.internal.matrix;

import io.lockstep.DistributedVector;
import io.lockstep.barrier.internal.executor.RankJob;
import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.util.CallSite;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.internal.LineageArray;
import io.lockstep.internal.RowOrder;
import io.lockstep.internal.vector.Vectors;
import java.util.List;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * The recipe of a vector that is made from a matrix, whose rows are lent to it again for a rebuild.
 */
final class MatrixProduct implements Vectors.Maker {
  private enum Elements {
    PER_ROW,
    PER_COLUMN
  }

  private final StoredMatrix matrix;
  private final Elements elements;
  private final String what;
  private final String origin = CallSite.find();
  private final BiFunction<Spread, List<Vectors.Operand>, RankJob<Block>> job;
  private @Nullable LineageArray<double[]> array;

  /** The order of the rows at the last attempt, and at the first that succeeded. */
  private RowOrder placed = RowOrder.NONE;

  private @Nullable RowOrder rows;
  private boolean pinned;

  private MatrixProduct(
      StoredMatrix matrix,
      Elements elements,
      BiFunction<Spread, List<Vectors.Operand>, RankJob<Block>> job) {
    this.matrix = matrix;
    this.elements = elements;
    this.job = job;
    what = "product of " + matrix.info().name();
  }

  static DistributedVector labels(StoredMatrix matrix, int index) {
    return new MatrixProduct(
            matrix,
            Elements.PER_ROW,
            (spread, operands) -> (rank, comm) -> spread.open(rank, comm).labels(index))
        .make();
  }

  static DistributedVector times(StoredMatrix matrix, double[] x) {
    var kept = new LineageArray<>(matrix.session().spark().sparkContext(), x);
    var product =
        new MatrixProduct(
            matrix,
            Elements.PER_ROW,
            (spread, operands) -> {
              double[] values = kept.get("a product of " + matrix);
              return (rank, comm) -> spread.open(rank, comm).times(Region.of(values));
            });
    product.array = kept;
    return product.make();
  }

  static DistributedVector times(StoredMatrix matrix, DistributedVector x) {
    return new MatrixProduct(
            matrix,
            Elements.PER_ROW,
            (spread, operands) -> {
              Vectors.Operand operand = operands.get(0);
              return (rank, comm) -> {
                RankMatrix rows = spread.open(rank, comm);
                try (Block whole = operand.open(rank, comm, rows.replicated(), comm.placement())) {
                  return rows.times(whole.region());
                }
              };
            })
        .make(x);
  }

  static DistributedVector transposeTimes(StoredMatrix matrix, DistributedVector y) {
    RowOrder weighed = Vectors.order(y);
    return new MatrixProduct(
            matrix,
            Elements.PER_COLUMN,
            (spread, operands) -> {
              // The rows may just have been loaded again.
              spread.order().checkPairsWith(weighed);
              Vectors.Operand operand = operands.get(0);
              return (rank, comm) -> {
                try (Block weights =
                    operand.open(rank, comm, spread.distribution(), comm.placement())) {
                  return spread.open(rank, comm).transposeTimes(weights.region());
                }
              };
            })
        .make(y);
  }

  @Override
  public RankJob<Block> prepare(Layout layout, List<Vectors.Operand> operands) {
    if (!pinned) {
      pinned = true;
      matrix.pin();
    }
    Spread spread = matrix.placeEvenIfClosed(layout);
    placed = spread.sameOrderAs(rows, "the vector '%s' from %s".formatted(what, origin));
    return job.apply(spread, operands);
  }

  @Override
  public RowOrder order() {
    rows = placed;
    return elements == Elements.PER_ROW ? placed : RowOrder.NONE;
  }

  @Override
  public void retain() {
    if (array != null) {
      array.retain();
    }
  }

  @Override
  public void finish() {
    if (pinned) {
      pinned = false;
      matrix.unpin();
    }
  }

  private DistributedVector make(DistributedVector... operands) {
    matrix.retain();
    return Vectors.make(matrix.session(), what, DataType.FLOAT64, this, operands);
  }
}
