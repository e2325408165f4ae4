package io.lockstep.core.internal.block;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.ColumnKernels.Measure;
import io.lockstep.core.internal.compute.KernelsUnderTest;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.Region;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Holds the column statistics to plain two-pass loops. */
public interface ColumnKernelsContract extends KernelsUnderTest {
  @ParameterizedTest
  @EnumSource(names = {"FLOAT32", "FLOAT64"})
  default void denseRowsOfAnyWidthWithMeansFarAboveTheirSpread(DataType type) {
    for (int width : new int[] {1, 2, 3, 7, 64, 255, 256, 1030, 40_001, 1 << 20, (1 << 20) + 1}) {
      for (int count : new int[] {1, 5 + 300_000 / width}) {
        double[][] rows = rows(count, width, 1e6);
        if (width > 2) {
          rows[count / 2][width - 2] = Double.NaN;
          rows[count - 1][0] = Double.NEGATIVE_INFINITY;
        }
        check(rows, type, row -> false, Measure.values());
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"FLOAT32", "FLOAT64"})
  default void sparseRowsAloneAndAfterDenseOnes(DataType type) {
    var random = new Random(1);
    double[][] rows = rows(3001, 37, 0);
    for (double[] row : rows) {
      Arrays.setAll(row, c -> c == 0 || (c > 2 && random.nextInt(4) > 0) ? 0 : row[c]);
      row[1] = -Math.abs(row[1]);
    }
    rows[2000][5] = Double.NaN;

    check(rows, type, row -> true, Measure.SUMS, Measure.ALL);
    check(rows, type, row -> row > 1000, Measure.SUMS, Measure.ALL);
    check(new double[3][4], type, row -> true, Measure.SUMS, Measure.ALL);
  }

  @Test
  default void noRowsAndNoColumnsGiveEmptyMoments() {

    assertThat(kernels().columns().measure(List.of(), 2, Measure.ALL).count).containsExactly(0, 0);
    check(new double[3][0], DataType.FLOAT32, row -> false, Measure.ALL);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8})
  default void denseAndSparseRowsInAnyOrder(int seed) {
    var random = new Random(seed);
    double[][] rows = rows(1 + random.nextInt(400), 1 + random.nextInt(1500), 1e6);
    double gap = seed % 2 == 0 ? 0 : Double.NaN;
    for (double[] row : rows) {
      Arrays.setAll(row, c -> c % 2 == 1 && random.nextBoolean() ? gap : row[c]);
    }
    if (gap == 0) {
      check(rows, DataType.FLOAT64, row -> random.nextInt(200) == 0, Measure.SUMS, Measure.ALL);
    } else {
      check(rows, DataType.FLOAT64, row -> false, Measure.ALL_BUT_NAN);
    }
  }

  @Test
  default void floatsAccumulateInDouble() {
    int rows = 20_000_000;
    Allocation ones = pool().allocate("ones", "a test", DataType.FLOAT32, rows);
    ones.region().fill(Region.of(new float[] {1}));

    assertThat(
            kernels()
                .columns()
                .measure(List.of(new Segment.Dense(rows, 1, ones)), 1, Measure.SUMS)
                .sum)
        .containsExactly(rows);
  }

  /** Values that a float holds exactly. */
  private static double[][] rows(int count, int width, double mean) {
    var random = new Random(width);
    double[][] rows = new double[count][width];
    for (double[] row : rows) {
      Arrays.setAll(row, c -> (float) (mean + c % 11 + random.nextGaussian()));
    }
    return rows;
  }

  private void check(double[][] rows, DataType type, IntPredicate sparse, Measure... measures) {
    int width = rows[0].length;
    List<Segment> segments = load(rows, type, sparse);
    for (Measure measure : measures) {
      ColumnMoments actual = kernels().columns().measure(segments, width, measure);
      assertThat(actual.width()).isEqualTo(width);
      for (int c = 0; c < width; c++) {
        double[] expected = plainMoments(rows, c, measure);
        double[] found = {
          actual.count[c], actual.sum[c], actual.deviations[c], actual.min[c], actual.max[c]
        };
        for (int i = 0; i < (measure == Measure.SUMS ? 2 : found.length); i++) {
          double tolerance = i == 2 ? 1e-8 * expected[i] : 0;
          boolean close = Math.abs(found[i] - expected[i]) <= (i == 1 ? 1e-9 : tolerance);
          if (!close && Double.compare(found[i], expected[i]) != 0) {
            fail(
                "%s, column %d of %d x %d: %s, not %s",
                measure, c, rows.length, width, Arrays.toString(found), Arrays.toString(expected));
          }
        }
      }
    }
    segments.forEach(Segment::close);
    assertThat(pool().live()).isEmpty();
  }

  private static double[] plainMoments(double[][] rows, int c, Measure measure) {
    double count = 0;
    double sum = 0;
    double deviations = 0;
    double min = Double.POSITIVE_INFINITY;
    double max = Double.NEGATIVE_INFINITY;
    boolean skip = measure == Measure.ALL_BUT_NAN;
    for (double[] row : rows) {
      if (!(skip && Double.isNaN(row[c]))) {
        count++;
        sum += row[c];
        min = Math.min(min, row[c]);
        max = Math.max(max, row[c]);
      }
    }
    for (double[] row : rows) {
      if (!(skip && Double.isNaN(row[c]))) {
        deviations += (row[c] - sum / count) * (row[c] - sum / count);
      }
    }
    return new double[] {count, sum, deviations, min, max};
  }

  /** In segments of uneven lengths. */
  private List<Segment> load(double[][] rows, DataType type, IntPredicate sparse) {
    var random = new Random(rows.length);
    try (var writer = new SegmentWriter(pool(), "rows", "a test", type, rows[0].length)) {
      for (int r = 0; r < rows.length; r++) {
        double[] row = rows[r];
        if (sparse.test(r)) {
          int[] columns = IntStream.range(0, row.length).filter(c -> row[c] != 0).toArray();
          double[] values = Arrays.stream(columns).mapToDouble(c -> row[c]).toArray();
          writer.addSparse(Region.of(columns), region(values, type));
        } else {
          writer.addDense(region(row, type));
        }
        if (random.nextInt(rows.length) < 4) {
          writer.finishSegment();
        }
      }
      writer.finishSegment();
      return writer.take();
    }
  }

  private static Region region(double[] values, DataType type) {
    if (type == DataType.FLOAT64) {
      return Region.of(values);
    }
    float[] floats = new float[values.length];
    for (int i = 0; i < floats.length; i++) floats[i] = (float) values[i];
    return Region.of(floats);
  }
}
