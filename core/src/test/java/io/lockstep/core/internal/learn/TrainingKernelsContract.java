package io.lockstep.core.internal.learn;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.Origins;
import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.block.TestRows;
import io.lockstep.core.internal.compute.KernelsUnderTest;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.Region;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds the training passes to the textbook's formulas. */
public interface TrainingKernelsContract extends KernelsUnderTest {

  @ParameterizedTest
  @CsvSource({
    "0, 3, 1, 0, 2, FLOAT64",
    "1, 1, 1, 1, 1, FLOAT64",
    "40001, 2, 0.7, 30000, 3, FLOAT32",
    "1500, 70, 0.5, 900, 37, FLOAT64",
    "60, 1100, 1, 60, 2, FLOAT32",
    "900, 3000, 0.01, 0, 5, FLOAT64"
  })
  default void passesMatchPlainLoops(
      int count, int width, double density, int denseRows, int k, DataType type) {
    var random = new Random(count);
    double[][] rows = TestRows.random(random, count, width, density);
    // The cosine needs a length.
    Arrays.stream(rows).forEach(row -> row[0] = 1 + random.nextInt(5));
    double[] weights = random.ints(count, 0, 4).asDoubleStream().toArray();
    List<Segment> segments = TestRows.write(pool(), rows, width, type, denseRows);

    try (TrainingKernels kernels =
        kernels().training(new Examples(segments, width, place(weights)))) {
      checkSpread(kernels, rows, weights, 1, width, random);
      checkSpread(kernels, rows, weights, k, width, random);
      for (Loss loss : Loss.values()) {
        int scores = loss == Loss.SOFTMAX ? k : 1;
        double[] labels =
            random.ints(count, 0, loss == Loss.LOGISTIC ? 2 : k).asDoubleStream().toArray();
        double[] model = random.doubles((width + 1L) * scores, -0.1, 0.1).toArray();
        double[] origin = new double[width];
        checkGradient(kernels, rows, weights, loss, labels, origin, scores, model);
        origin[0] = 2;
        origin[width / 2] = -3;
        checkGradient(kernels, rows, weights, loss, labels, origin, scores, model);
      }
      checkClusters(kernels, rows, weights, centers(random, k, width, false));
      checkClusters(kernels, rows, weights, centers(random, k, width, true));
    }
    segments.forEach(Segment::close);
    assertThat(pool().live()).extracting(Allocation::name).containsOnly("placed");
  }

  private void checkSpread(
      TrainingKernels kernels,
      double[][] rows,
      double[] weights,
      int count,
      int width,
      Random random) {
    double[] cells = TestRows.random(random, 1, count * width, Math.min(0.7, 20.0 / width))[0];
    int[] own = random.ints(rows.length, 0, count).toArray();
    double[] expected = new double[2 * cells.length];
    for (int r = 0; r < rows.length; r++) {
      for (int c = 0, at = own[r] * width; c < width; c++, at++) {
        expected[at] += weights[r] * (rows[r][c] - cells[at]);
        expected[cells.length + at] += weights[r] * Math.pow(rows[r][c] - cells[at], 2);
      }
    }
    assertThat(kernels.spread(new Origins(count, cells), count == 1 ? null : place(own)))
        .isEqualTo(expected);
  }

  private void checkGradient(
      TrainingKernels kernels,
      double[][] rows,
      double[] weights,
      Loss loss,
      double[] labels,
      double[] origin,
      int count,
      double[] model) {
    double[] expected = new double[model.length + 1];
    for (int r = 0; r < rows.length; r++) {
      double[] x = Arrays.copyOf(rows[r], rows[r].length + 1);
      for (int c = 0; c < origin.length; c++) x[c] -= origin[c];
      x[rows[r].length] = 1;
      double[] scores = new double[count];
      for (int i = 0; i < model.length; i++) scores[i % count] += x[i / count] * model[i];
      double y = labels[r];
      double sum = Arrays.stream(scores).map(Math::exp).sum();
      double[] slopes = new double[count];
      Arrays.setAll(
          slopes,
          c ->
              switch (loss) {
                case SQUARED -> scores[0] - y;
                case LOGISTIC -> sum / (1 + sum) - y;
                case SOFTMAX -> Math.exp(scores[c]) / sum - (c == y ? 1 : 0);
              });
      for (int i = 0; i < model.length; i++) {
        expected[i] += weights[r] * x[i / count] * slopes[i % count];
      }
      double cost =
          switch (loss) {
            case SQUARED -> slopes[0] * slopes[0] / 2;
            case LOGISTIC -> Math.log(1 + sum) - y * scores[0];
            case SOFTMAX -> Math.log(sum) - scores[(int) y];
          };
      expected[model.length] += weights[r] * cost;
    }
    double[] actual = new double[expected.length];
    Arrays.fill(actual, Double.NaN);
    kernels.gradient(loss, place(labels), Origins.of(origin), count, model, actual);
    assertThat(actual).as("%s", loss).containsExactly(expected, within(1e-6));
  }

  private void checkClusters(
      TrainingKernels kernels, double[][] rows, double[] weights, Centers centers) {
    int width = centers.width;
    int[] clusters = new int[rows.length];
    double[] distances = new double[rows.length];
    Arrays.fill(distances, Double.POSITIVE_INFINITY);
    Region best = place(distances);
    var expected = new ClusterSums(centers);
    for (int r = 0; r < rows.length; r++) {
      double[] x = centers.cosine ? unit(rows[r]) : rows[r];
      for (int c = 0; c < centers.count; c++) {
        double distance = centers.cosine ? 1 : 0;
        for (int j = 0; j < width; j++) {
          double cell = centers.cells[c * width + j];
          distance += centers.cosine ? -x[j] * cell : (x[j] - cell) * (x[j] - cell);
        }
        if (distance < distances[r]) {
          distances[r] = distance;
          clusters[r] = c;
        }
      }
      for (int j = 0; j < width; j++) expected.cells[clusters[r] * width + j] += weights[r] * x[j];
      expected.count(clusters[r], weights[r], distances[r], clusters[r] != 0);
    }

    Region nearest = place(new int[rows.length]);
    assertThat(kernels.assign(centers, nearest).cells)
        .containsExactly(expected.cells, within(1e-5));
    assertThat(Elements.read(nearest, new int[rows.length])).isEqualTo(clusters);

    kernels.approach(centers, 100, nearest, best);
    kernels.approach(centers, 200, nearest, best);
    assertThat(Elements.read(nearest, new int[rows.length]))
        .isEqualTo(Arrays.stream(clusters).map(cluster -> cluster + 100).toArray());
    assertThat(Elements.read(best, new double[rows.length]))
        .containsExactly(distances, within(1e-8));
  }

  private static Centers centers(Random random, int count, int width, boolean cosine) {
    double[] cells = new double[count * width];
    for (int c = 0; c < count; c++) {
      double[] center = random.doubles(width, -3, 3).toArray();
      System.arraycopy(cosine ? unit(center) : center, 0, cells, c * width, width);
    }
    return new Centers(count, cells, cosine);
  }

  private static double[] unit(double[] x) {
    double norm = Math.sqrt(Arrays.stream(x).map(cell -> cell * cell).sum());
    return Arrays.stream(x).map(cell -> cell / norm).toArray();
  }
}
