package io.lockstep.internal.matrix;

import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.block.RowKernels;
import io.lockstep.core.internal.block.RowKernels.Figure;
import io.lockstep.core.internal.block.SegmentMover;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Distribution;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.core.internal.vector.Fold;
import io.lockstep.core.internal.vector.Keys;
import io.lockstep.core.internal.vector.Program;
import io.lockstep.core.internal.vector.Span;
import io.lockstep.core.internal.vector.VectorKernels;
import io.lockstep.internal.resident.RowExchange;
import io.lockstep.internal.resident.Rows;
import io.lockstep.internal.resident.Segments;
import io.lockstep.internal.resident.Share;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;

/** What one rank does row by row. Vectors and rows that it makes lie as the matrix's rows do. */
public record RowOperations(RankMatrix matrix) {
  private static final int CHUNK = 1 << 15;

  public Block measure(Figure figure, Region point) {
    double[] values = doubles(point);
    return matrix.fill(
        matrix.distribution,
        figure.type(),
        result ->
            matrix.rows.values.scan(
                run ->
                    kernels()
                        .measure(run.segments(), figure, values, run.partsOf(result.region()))));
  }

  public Block constant(double value) {
    return matrix.fill(
        matrix.distribution,
        DataType.FLOAT64,
        result -> result.region().fill(Region.of(new double[] {value})));
  }

  public Share normalize(MatrixInfo result) {
    return matrix.withValues(result, (run, mover) -> kernels().normalize(run.segments(), mover));
  }

  public Share scale(MatrixInfo result, Region factors) {
    return matrix.withValues(
        result, (run, mover) -> kernels().scale(run.segments(), run.partsOf(factors), mover));
  }

  public Share center(MatrixInfo result, Region shift, Region divisors) {
    return matrix.withValues(
        result,
        (run, mover) -> kernels().center(run.segments(), doubles(shift), doubles(divisors), mover));
  }

  /** A collective: the rows whose {@code INT32} mask is 1, numbered anew. */
  public Share filter(MatrixInfo result, Region mask) {
    Rank rank = matrix.rank;
    try (Allocation copy =
        rank.memory()
            .pool(Placement.HOST)
            .allocate("mask", result.origin(), DataType.INT32, mask.length())) {
      Region keep = copy.region();
      mask.copyTo(keep);
      Distribution kept = count(keep);
      RowKernels host = rank.kernels(Placement.HOST).rows();
      Rows rows = matrix.rows;
      return new Share(
          new RowExchange(result.name(), result.origin())
              .make(
                  rank,
                  (values, ids) ->
                      new Rows(
                          rows.values.map(
                              run -> kernels().filter(run.segments(), run.partsOf(keep), values)),
                          rows.ids.map(run -> host.filter(run.segments(), run.partsOf(keep), ids)),
                          rows.labels.map(
                              run -> host.filter(run.segments(), run.partsOf(keep), ids)))),
          kept);
    }
  }

  /**
   * A collective: A'B. If B is a load of its own whose rows lie elsewhere, they are copied to A's
   * for the time of the call.
   */
  public double[][] transposeTimes(RankMatrix right) {
    int width = right.info.width();
    double[] cells;
    try (var copies =
        new SegmentMover(matrix.rank.pool(), "matrix " + right.info.name(), right.info.origin())) {
      Segments beside =
          right.distribution.spans().equals(matrix.distribution.spans())
              ? right.rows.values
              : RowExchange.move(
                  right.rows.values,
                  right.distribution,
                  matrix.distribution,
                  matrix.comm,
                  copies,
                  kept -> {});
      cells =
          matrix.rows.values.whole(
              a ->
                  beside.whole(
                      b ->
                          kernels()
                              .transposeTimes(
                                  a.segments(), matrix.info.width(), b.segments(), width)));
    }
    matrix.comm.allReduce(cells, ReduceOp.SUM);
    double[][] product = new double[matrix.info.width()][];
    Arrays.setAll(product, i -> Arrays.copyOfRange(cells, i * width, (i + 1) * width));
    return product;
  }

  /**
   * This rank's {@code k} rows of the greatest scores, in row order. NaN comes last, and a tie goes
   * to the earlier row.
   */
  static long[] best(Region scores, int k) {
    record Candidate(long key, long row) {}
    var worstFirst =
        new PriorityQueue<Candidate>(
            Comparator.comparingLong(Candidate::key).thenComparingLong(each -> -each.row));
    double[] chunk = new double[(int) Math.min(CHUNK, scores.length())];
    for (long at = 0; at < scores.length() && k > 0; at += CHUNK) {
      Region piece = scores.piece(at, CHUNK);
      Elements.read(piece, chunk);
      for (int i = 0; i < piece.length(); i++) {
        // Adding zero makes the two zeros one.
        long key = Double.isNaN(chunk[i]) ? Long.MIN_VALUE : Keys.of(chunk[i] + 0.0);
        if (worstFirst.size() == k && key > worstFirst.element().key) {
          worstFirst.remove();
        }
        if (worstFirst.size() < k) {
          worstFirst.add(new Candidate(key, at + i));
        }
      }
    }
    return worstFirst.stream().mapToLong(Candidate::row).sorted().toArray();
  }

  /** Where the kept rows lie: each span shrinks where it is. */
  private Distribution count(Region mask) {
    List<List<Span>> spans = matrix.distribution.spans();
    long[] starts =
        spans.stream()
            .flatMap(List::stream)
            .filter(span -> span.count() > 0)
            .mapToLong(Span::first)
            .sorted()
            .toArray();
    long[] counts = new long[starts.length];
    int[] ranks = new int[starts.length];
    Program sum = Expr.input("mask", DataType.INT32).wide().program();
    VectorKernels host = matrix.rank.kernels(Placement.HOST).vectors();
    long at = 0;
    for (int rank = 0; rank < spans.size(); rank++) {
      for (Span span : spans.get(rank).stream().filter(span -> span.count() > 0).toList()) {
        int part = Arrays.binarySearch(starts, span.first());
        ranks[part] = rank;
        if (rank == matrix.comm.rank()) {
          counts[part] =
              host.fold(sum, List.of(mask.slice(at, span.count())), span.count(), Fold.LONG_SUM)[0];
          at += span.count();
        }
      }
    }
    matrix.comm.allReduce(counts, ReduceOp.SUM);
    return Distribution.asLoaded(counts, ranks, spans.size());
  }

  private RowKernels kernels() {
    return matrix.rank.kernels().rows();
  }

  private static double[] doubles(Region values) {
    return Elements.read(values, new double[(int) values.length()]);
  }
}
