package io.lockstep.core.internal.learn;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.ColumnKernels.Measure;
import io.lockstep.core.internal.block.ColumnMoments;
import io.lockstep.core.internal.block.Origins;
import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.block.TestRows;
import io.lockstep.core.internal.compute.KernelsUnderTest;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.testing.Exact;
import io.lockstep.core.testing.Extremes;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Holds the kernels to exact arithmetic, on dense and sparse rows whose large terms cancel. */
public interface CancellationContract extends KernelsUnderTest {
  int TRIES = 6;

  @ParameterizedTest
  @EnumSource
  default void variancesAreExactToRounding(Extremes kind) {
    var random = new Random(kind.name().hashCode());
    for (int attempt = 0; attempt < TRIES; attempt++) {
      int count = attempt < 3 ? 2 + random.nextInt(30) : 3000;
      double[][] rows = kind.rows(random, count, 3);
      int dense = new int[] {count, 0, count / 2}[attempt % 3];
      List<Segment> segments = TestRows.write(pool(), rows, 3, DataType.FLOAT64, dense);
      ColumnMoments moments = kernels().columns().measure(segments, 3, Measure.ALL);
      for (int c = 0; c < 3; c++) {
        double[] x = Exact.column(rows, c);
        assertClose(moments.deviations[c], Exact.scatter(x, x), 1e-11);
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  default void aRowGoesToTheCentreOfThePlainLoopAtItsExactDistance(Extremes kind) {
    var random = new Random(kind.name().hashCode());
    for (int attempt = 0; attempt < TRIES; attempt++) {
      int width = attempt == 0 ? 40 : 1 + random.nextInt(5);
      int k = attempt == 1 ? 37 : 2 + random.nextInt(6);
      double[][] rows = kind.rows(random, 40, width);
      // Centres among the rows, some twice, and some halfway between two rows.
      double[][] points = new double[k][width];
      for (double[] point : points) {
        double[] one = rows[random.nextInt(rows.length)];
        double[] other = random.nextBoolean() ? one : rows[random.nextInt(rows.length)];
        Arrays.setAll(point, j -> (one[j] + other[j]) / 2);
      }
      checkNearest(rows, Extremes.weights(random, rows.length), points);
    }
  }

  @Test
  default void aDistantCentreInAnyPlaceDoesNotBlurTheNearOnes() {
    double[][] rows = {{0}, {5}, {999_999_999}, {2.5}, {Math.nextUp(2.5)}};
    for (int turn = 0; turn < 3; turn++) {
      double[][] points = {rows[turn], rows[(turn + 1) % 3], rows[(turn + 2) % 3]};
      checkNearest(rows, new double[] {1, 1, 1, 1, 1}, points);
    }
  }

  @Test
  default void scoresThatOverflowOrUnderflowAreLeftToThePlainLoop() {
    for (double size : new double[] {1e160, 1e-160}) {
      double[][] rows = {{size, 1}, {size * (1 + 1e-9), 2}, {size * (1 + 3e-9), 0}};
      checkNearest(rows, new double[] {1, 1, 1}, new double[][] {rows[2], rows[0], rows[1]});
    }
  }

  @Test
  default void theCosineTellsNearlyParallelRowsApartAndGivesTiesToTheFirst() {
    double[][] rows = {
      {1e9, 10, 0, 0}, {1e9, 0, 0, 0}, {3e9, 15, 0, 0}, {0, 0, 3, 7}, {1e9, 6, 0, 0}
    };
    var centers = new Centers(3, new double[] {1, 1e-8, 0, 0, 1, 0, 0, 0, 1, 5e-9, 0, 0}, true);
    inEachForm(
        rows,
        new double[] {1, 1, 1, 0, 1},
        (kernels, nearest) -> {
          assertClose(kernels.assign(centers, nearest).cost(), 1e-18 / 2, 1e-9);
          assertThat(Elements.read(nearest, new int[5])).containsExactly(0, 1, 2, 0, 2);
        });
  }

  @Test
  default void theZeroOfARowWithATinyWeightCounts() {
    inEachForm(
        new double[][] {{1e9}, {0}, {1e9}},
        new double[] {1, 1e-20, 1},
        (kernels, unused) ->
            assertThat(kernels.spread(Origins.of(new double[] {1e9}), null))
                .containsExactly(new double[] {-1e-11, 0.01}, within(1e-17)));
  }

  @Test
  default void aRowOfNoWeightCostsNothingHoweverFarItIs() {
    inEachForm(
        new double[][] {{1e200}, {3}},
        new double[] {0, 2},
        (kernels, nearest) -> {
          double[] sums = new double[3];
          double[] one = {1};
          kernels.gradient(
              Loss.SQUARED,
              place(new double[2]),
              Origins.of(new double[1]),
              1,
              new double[] {1, 0},
              sums);
          assertThat(sums).containsExactly(18, 6, 9);
          assertThat(kernels.assign(new Centers(1, one, false), nearest).cost()).isEqualTo(8);
        });
  }

  @Test
  default void aClassThatIsAllButCertainKeepsItsLossAndItsSlope() {
    inEachForm(
        new double[][] {{1}},
        new double[] {1e20},
        (kernels, unused) -> {
          double[] sums = new double[5];
          double[] model = {0, 50, 0, 0};
          kernels.gradient(
              Loss.SOFTMAX, place(new double[] {1}), Origins.of(new double[1]), 2, model, sums);
          double small = 1e20 * Math.exp(-50);
          assertThat(sums)
              .containsExactly(new double[] {small, -small, small, -small, small}, within(1e-15));
        });
  }

  private void checkNearest(double[][] rows, double[] weights, double[][] points) {
    var centers =
        new Centers(
            points.length, Arrays.stream(points).flatMapToDouble(Arrays::stream).toArray(), false);
    int[] expected = Arrays.stream(rows).mapToInt(row -> plainNearest(row, points)).toArray();
    BigDecimal[] exact = new BigDecimal[rows.length];
    Arrays.setAll(exact, r -> Exact.squaredDistance(rows[r], points[expected[r]]));
    double cost =
        Exact.sum(rows.length, r -> exact[r].multiply(Exact.of(weights[r]))).doubleValue();
    inEachForm(
        rows,
        weights,
        (kernels, nearest) -> {
          assertClose(kernels.assign(centers, nearest).cost(), cost, 1e-11);
          assertThat(Elements.read(nearest, new int[rows.length])).isEqualTo(expected);
          Region distances =
              place(Arrays.stream(weights).map(any -> Double.POSITIVE_INFINITY).toArray());
          kernels.approach(centers, 0, nearest, distances);
          double[] found = Elements.read(distances, new double[rows.length]);
          for (int r = 0; r < rows.length; r++)
            assertClose(found[r], exact[r].doubleValue(), 1e-11);
        });
  }

  private void inEachForm(
      double[][] rows, double[] weights, BiConsumer<TrainingKernels, Region> check) {
    int width = rows[0].length;
    for (int dense : new int[] {rows.length, 0}) {
      List<Segment> segments = TestRows.write(pool(), rows, width, DataType.FLOAT64, dense);
      try (var kernels = kernels().training(new Examples(segments, width, place(weights)))) {
        check.accept(kernels, place(new int[rows.length]));
      }
    }
  }

  private static int plainNearest(double[] row, double[][] points) {
    int best = 0;
    double least = Double.POSITIVE_INFINITY;
    for (int c = 0; c < points.length; c++) {
      double squares = 0;
      for (int j = 0; j < row.length; j++)
        squares += (row[j] - points[c][j]) * (row[j] - points[c][j]);
      if (squares < least) {
        least = squares;
        best = c;
      }
    }
    return best;
  }

  private static void assertClose(double actual, double exact, double share) {
    assertThat(actual).isCloseTo(exact, within(share * exact));
  }
}
