package io.lockstep.core.internal.block;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.Region;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds products to plain loops. All values are small integers, so every sum is exact. */
public interface MatrixKernelsContract {
  MemoryPool pool();

  MatrixKernels kernels();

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
    double[][] rows = new double[count][width];
    for (double[] row : rows) {
      Arrays.setAll(row, c -> random.nextDouble() < density ? random.nextInt(19) - 9 : 0);
    }
    for (DataType type : List.of(DataType.FLOAT32, DataType.FLOAT64)) {
      List<Segment> segments = write(rows, width, type, denseRows);
      checkTimes(rows, segments, integers(random, width), 1);
      checkTimes(rows, segments, integers(random, width * 5), 5);
      checkTransposeTimes(rows, segments, width, integers(random, count));
      checkGram(rows, segments, new double[width]);
      checkGram(
          rows,
          segments,
          IntStream.range(0, width).mapToDouble(c -> c % 20 == 1 ? c : 0).toArray());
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
    kernels().times(segments, Region.of(factor), k, bySegment(actual, segments, k));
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
    kernels().transposeTimes(segments, bySegment(weights, segments, 1), Region.of(actual));
    assertThat(actual).isEqualTo(expected);
  }

  private void checkGram(double[][] rows, List<Segment> segments, double[] shift) {
    int width = shift.length;
    double[] actual = kernels().gram(segments, shift);
    for (int j = 0; j < width; j++) {
      double[] expected = new double[j + 1];
      for (double[] row : rows) {
        for (int i = 0; i <= j; i++) expected[i] += (row[i] - shift[i]) * (row[j] - shift[j]);
      }
      assertThat(Arrays.copyOfRange(actual, j * width, j * width + j + 1)).isEqualTo(expected);
    }
  }

  private List<Segment> write(double[][] rows, int width, DataType type, int denseRows) {
    try (var writer = new SegmentWriter(pool(), "rows", "a test", type, width)) {
      for (int r = 0; r < rows.length; r++) {
        double[] row = rows[r];
        if (r < denseRows) {
          writer.addDense(as(type, row));
        } else {
          int[] columns = IntStream.range(0, width).filter(c -> row[c] != 0).toArray();
          writer.addSparse(
              Region.of(columns), as(type, Arrays.stream(row).filter(x -> x != 0).toArray()));
        }
        if (r == rows.length / 7) {
          writer.finishSegment();
        }
      }
      writer.finishSegment();
      return writer.take();
    }
  }

  private static Region as(DataType type, double[] values) {
    float[] floats = new float[values.length];
    for (int i = 0; i < floats.length; i++) floats[i] = (float) values[i];
    return Region.of(type == DataType.FLOAT32 ? floats : values);
  }

  private static double[] integers(Random random, int count) {
    return random.ints(count, -9, 10).asDoubleStream().toArray();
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
