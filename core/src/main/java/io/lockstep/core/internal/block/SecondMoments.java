package io.lockstep.core.internal.block;

import io.lockstep.core.Communicator;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.memory.Region;
import java.util.Arrays;
import java.util.List;

/** Gram, covariance and correlation of all ranks' rows. Every rank gets the same bits. */
public record SecondMoments(Communicator comm, MatrixKernels kernels, List<Segment> segments) {
  /** The result is then 128 MiB, on every rank's heap and on the driver's. */
  public static final int MAX_WIDTH = 4096;

  public double[][] gram(int width) {
    return about(new double[width], List.of());
  }

  /** The sample covariance, given all the figures of all ranks' rows. */
  public double[][] covariance(ColumnMoments moments) {
    double[] means = new double[moments.width()];
    // The rounded mean of equal values can differ from them, and would give them a spread.
    Arrays.setAll(means, c -> moments.min[c] == moments.max[c] ? moments.min[c] : moments.mean(c));
    double n = means.length == 0 ? 0 : moments.count[0];
    double[][] result = scatter(means, moments.deviations, n, List.of());
    for (double[] row : result) {
      Arrays.setAll(row, j -> n < 2 ? Double.NaN : row[j] / (n - 1));
    }
    return result;
  }

  /**
   * The weighted sum of the products about the means. If any rows are sparse, they are summed about
   * zero in the columns where that is within one standard deviation of the mean: the correction
   * then cancels nothing, and rows stay sparse. Any other column is at least half full, so it is
   * cheap to fill.
   *
   * @param deviations the diagonal of the result
   * @param weights as in {@link MatrixKernels#gram}
   */
  public double[][] scatter(
      double[] means, double[] deviations, double totalWeight, List<Region> weights) {
    int width = means.length;
    int[] sparse = {segments.stream().anyMatch(Segment.Sparse.class::isInstance) ? 1 : 0};
    comm.allReduce(sparse, ReduceOp.MAX);
    double[] centre = new double[width];
    double[] gap = new double[width];
    for (int c = 0; c < width; c++) {
      boolean far = means[c] * means[c] * totalWeight > deviations[c];
      centre[c] = far || sparse[0] == 0 ? means[c] : 0;
      gap[c] = means[c] - centre[c];
    }
    double[][] result = about(centre, weights);
    for (int i = 0; i < width; i++) {
      for (int j = 0; j < width; j++) result[i][j] -= totalWeight * (gap[i] * gap[j]);
    }
    return result;
  }

  /** Pearson's. The diagonal is 1 wherever the column has a spread, and a constant one is NaN. */
  public double[][] correlation(ColumnMoments moments) {
    double[][] result = covariance(moments);
    double[] spread = new double[result.length];
    Arrays.setAll(spread, c -> Math.sqrt(result[c][c]));
    for (int i = 0; i < spread.length; i++) {
      for (int j = 0; j < spread.length; j++) {
        double r = result[i][j] / (spread[i] * spread[j]);
        result[i][j] = i == j && !Double.isNaN(r) ? 1 : Math.max(-1, Math.min(1, r));
      }
    }
    return result;
  }

  /** Only the triangle travels. */
  private double[][] about(double[] centre, List<Region> weights) {
    int width = centre.length;
    double[] triangle = pack(kernels.gram(segments, centre, weights), width);
    comm.allReduce(triangle, ReduceOp.SUM);
    double[][] result = new double[width][width];
    for (int j = 0, at = 0; j < width; j++) {
      for (int i = 0; i <= j; i++, at++) {
        result[i][j] = triangle[at];
        result[j][i] = triangle[at];
      }
    }
    return result;
  }

  private static double[] pack(double[] square, int width) {
    double[] triangle = new double[width * (width + 1) / 2];
    for (int j = 0; j < width; j++) {
      System.arraycopy(square, j * width, triangle, j * (j + 1) / 2, j + 1);
    }
    return triangle;
  }
}
