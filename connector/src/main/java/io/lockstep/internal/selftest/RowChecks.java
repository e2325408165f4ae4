package io.lockstep.internal.selftest;

import static io.lockstep.core.DataType.FLOAT32;
import static io.lockstep.core.DataType.FLOAT64;
import static io.lockstep.internal.selftest.Check.kernel;
import static io.lockstep.internal.selftest.CheckContext.sum;
import static io.lockstep.internal.selftest.CheckContext.tabulate;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.RowKernels;
import io.lockstep.core.internal.block.RowKernels.Figure;
import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.block.SegmentMover;
import io.lockstep.core.internal.block.Tile;
import io.lockstep.core.internal.block.TileReader;
import io.lockstep.core.internal.memory.Region;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** The kernels that work row by row. Each gets dense floats, and then sparse doubles. */
final class RowChecks {
  private static final int ROWS = 101;
  private static final int WIDTH = 53;

  static final List<Check> ALL =
      List.of(
          check(
              "row sums",
              "row_sums",
              on -> on.measure(Figure.SUM, r -> sum(WIDTH, j -> on.rows[r][j]))),
          check("row norms", "row_norms", on -> on.measure(Figure.NORM, r -> norm(on.rows[r]))),
          check("row extremes", "row_extremes", RowChecks::extremes),
          check("distances", "row_distances", RowChecks::distances),
          check("cosines", "row_cosines", RowChecks::cosines),
          check("scaled rows", "scale_rows", RowChecks::scale),
          check("normalized rows", "normalize_rows", RowChecks::normalize),
          check("centered rows", "center_rows", RowChecks::center),
          check("filtered rows", "gather_rows", RowChecks::filter),
          check("product of two matrices", "add_row_products", RowChecks::product));

  private interface Body extends Serializable {
    void run(RowChecks on);
  }

  private final CheckContext fixture;
  private final RowKernels kernels;
  private final double[][] rows;
  private final List<Segment> segments;
  private final SegmentMover into;

  private RowChecks(
      CheckContext fixture, double[][] rows, List<Segment> segments, SegmentMover into) {
    this.fixture = fixture;
    this.kernels = fixture.kernels.rows();
    this.rows = rows;
    this.segments = segments;
    this.into = into;
  }

  private static Check check(String operation, String cudaKernel, Body body) {
    return kernel(
        operation,
        on -> {
          double[][] rows = on.rows(ROWS, WIDTH);
          try (var into = new SegmentMover(on.kernels.pool(), "rows", "the self-test")) {
            body.run(new RowChecks(on, rows, on.dense(rows, FLOAT32), into));
            body.run(new RowChecks(on, rows, on.sparse(rows, FLOAT64), into));
          }
        },
        cudaKernel);
  }

  private void extremes() {
    measure(Figure.MIN, r -> Arrays.stream(rows[r]).min().orElseThrow());
    measure(
        Figure.ARG_MAX,
        r -> IntStream.range(0, WIDTH).reduce(0, (a, b) -> rows[r][b] > rows[r][a] ? b : a));
  }

  /** The point is the first row, whose own distance takes the path that cancels no digits. */
  private void distances() {
    measure(Figure.DISTANCE, r -> norm(tabulate(WIDTH, j -> rows[r][j] - rows[0][j])));
  }

  private void cosines() {
    measure(
        Figure.COSINE,
        r -> sum(WIDTH, j -> rows[r][j] * rows[0][j]) / (norm(rows[r]) * norm(rows[0])));
  }

  private void scale() {
    double[] factors = fixture.integers(ROWS, 9);
    expect(
        kernels.scale(segments, bySegment(fixture.place(factors)), into),
        ROWS,
        r -> j -> rows[r][j] * factors[r]);
  }

  private void normalize() {
    double[] norms = tabulate(ROWS, r -> norm(rows[r]));
    expect(kernels.normalize(segments, into), ROWS, r -> j -> rows[r][j] / norms[r]);
  }

  private void center() {
    expect(
        kernels.center(segments, rows[0], tabulate(WIDTH, j -> j + 1), into),
        ROWS,
        r -> j -> (rows[r][j] - rows[0][j]) / (j + 1));
  }

  private void filter() {
    Region odd = fixture.place(DataType.INT32, tabulate(ROWS, r -> r % 2));
    expect(kernels.filter(segments, bySegment(odd), into), ROWS / 2, r -> j -> rows[2 * r + 1][j]);
  }

  private void product() {
    int width = 5;
    double[][] other = fixture.rows(ROWS, width);
    fixture.expect(
        "the product",
        kernels.transposeTimes(segments, WIDTH, fixture.dense(other, FLOAT64), width),
        i -> sum(ROWS, r -> rows[r][i / width] * other[r][i % width]));
  }

  private void measure(Figure figure, IntToDoubleFunction expected) {
    boolean hasPoint = figure == Figure.DISTANCE || figure == Figure.COSINE;
    Region results = fixture.allocate(figure.type(), ROWS);
    kernels.measure(segments, figure, hasPoint ? rows[0] : new double[0], bySegment(results));
    fixture.expect("the rows' " + figure, results, expected);
  }

  private void expect(List<Segment> made, int count, IntFunction<IntToDoubleFunction> expected) {
    boolean floats = segments.get(0).values().region().type() == FLOAT32;
    var reader = new TileReader();
    double[] actual = new double[WIDTH];
    int done = 0;
    for (Tile tile : Tile.cut(made, Segment::rows)) {
      reader.read(tile);
      for (int row = 0; row < tile.rows(); row++, done++) {
        reader.copyDense(row, actual);
        IntToDoubleFunction cell = expected.apply(done);
        fixture.expect("row " + done, actual, floats ? j -> (float) cell.applyAsDouble(j) : cell);
      }
    }
    fixture.expect("the number of rows", done, count);
  }

  private List<Region> bySegment(Region all) {
    int first = segments.get(0).rows();
    return List.of(all.slice(0, first), all.slice(first, ROWS - first));
  }

  private static double norm(double[] x) {
    return Math.sqrt(sum(x.length, j -> x[j] * x[j]));
  }
}
