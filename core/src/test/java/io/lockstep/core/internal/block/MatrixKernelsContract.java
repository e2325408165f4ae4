package io.lockstep.core.internal.block;

import static io.lockstep.core.internal.block.TestRows.integers;
import static io.lockstep.core.internal.block.TestRows.write;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.compute.KernelsUnderTest;
import io.lockstep.core.internal.memory.Region;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds products to plain loops. All values are small integers, so every sum is exact. */
public interface MatrixKernelsContract extends KernelsUnderTest {

  @ParameterizedTest
  @CsvSource({
    "0, 3, 1, 0",
    "4, 0, 1, 4",
    "1, 1, 1, 1",
    "70001, 2, 0.5, 40000",
    "2500, 53, 1, 2500",
    "2500, 53, 0.6, 700",
    "900, 130, 0.03, 0",
    "5, 7, 0, 0"
  })
  default void productsMatchPlainLoops(int count, int width, double density, int denseRows) {
    var random = new Random(count);
    double[][] rows = TestRows.random(random, count, width, density);
    for (DataType type : List.of(DataType.FLOAT32, DataType.FLOAT64)) {
      List<Segment> segments = write(pool(), rows, width, type, denseRows);
      checkTimes(rows, segments, integers(random, width), 1);
      checkTimes(rows, segments, integers(random, width * 5), 5);
      checkTransposeTimes(rows, segments, width, integers(random, count));
      checkGram(rows, segments, new double[width], null);
      checkGram(
          rows,
          segments,
          IntStream.range(0, width).mapToDouble(c -> c % 20 == 1 ? c : 0).toArray(),
          Arrays.stream(integers(random, count)).map(x -> x * x).toArray());
      segments.forEach(Segment::close);
      assertThat(pool().live()).isEmpty();
    }
  }

  private void checkTimes(double[][] rows, List<Segment> segments, double[] factor, int k) {
    double[] expected = new double[rows.length * k];
    for (int i = 0; i < expected.length; i++) {
      double[] row = rows[i / k];
      for (int c = 0; c < row.length; c++) expected[i] += row[c] * factor[i % k * row.length + c];
    }
    double[] actual = new double[expected.length];
    Arrays.fill(actual, Double.NaN);
    kernels().products().times(segments, Region.of(factor), k, bySegment(actual, segments, k));
    assertThat(actual).isEqualTo(expected);
  }

  private void checkTransposeTimes(
      double[][] rows, List<Segment> segments, int width, double[] weights) {
    double[] expected = new double[width];
    for (int r = 0; r < rows.length; r++) {
      for (int c = 0; c < width; c++) expected[c] += rows[r][c] * weights[r];
    }
    double[] actual = new double[width];
    Arrays.fill(actual, Double.NaN);
    kernels()
        .products()
        .transposeTimes(segments, bySegment(weights, segments, 1), Region.of(actual));
    assertThat(actual).isEqualTo(expected);
  }

  private void checkGram(
      double[][] rows, List<Segment> segments, double[] shift, double[] weights) {
    int width = shift.length;
    double[] actual =
        kernels()
            .products()
            .gram(segments, shift, weights == null ? List.of() : bySegment(weights, segments, 1));
    for (int j = 0; j < width; j++) {
      double[] expected = new double[j + 1];
      for (int r = 0; r < rows.length; r++) {
        double by = (weights == null ? 1 : weights[r]) * (rows[r][j] - shift[j]);
        for (int i = 0; i <= j; i++) expected[i] += (rows[r][i] - shift[i]) * by;
      }
      assertThat(Arrays.copyOfRange(actual, j * width, j * width + j + 1)).isEqualTo(expected);
    }
  }

  private static List<Region> bySegment(double[] all, List<Segment> segments, int perRow) {
    List<Region> parts = new ArrayList<>();
    long at = 0;
    for (Segment segment : segments) {
      parts.add(Region.of(all).slice(at, (long) segment.rows() * perRow));
      at += (long) segment.rows() * perRow;
    }
    return parts;
  }
}
