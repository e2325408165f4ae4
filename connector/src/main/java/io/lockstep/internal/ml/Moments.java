package io.lockstep.internal.ml;

import io.lockstep.core.internal.block.Origins;
import java.io.Serializable;
import java.util.Arrays;
import java.util.function.UnaryOperator;

/**
 * Weighted figures of some columns.
 *
 * @param weight that of all rows
 * @param remainders what the means lost by rounding, which matters beside a spread of a few ulps
 * @param deviations the sums of squares about the means; exactly 0 for a constant column
 */
@SuppressWarnings("ArrayRecordComponent")
record Moments(double weight, double[] means, double[] remainders, double[] deviations)
    implements Serializable {
  /** Squares about a point this many variances from the mean have lost three digits. */
  private static final double OFF_CENTRE = 0x1p10;

  /** Products with a column whose mean is this many variances from zero have lost as many. */
  private static final double FAR = 0x1p20;

  /** A pass gains about eight digits or more, and the squares of doubles span 616. */
  private static final int MOST_PASSES = 40;

  /**
   * Measures from a guess of the means. Where that proves so far off that the squares cancel, it
   * measures again from the means that it found.
   *
   * @param sumsAbout gives the weighted sums of the cells less a point's, and after those the
   *     weighted sums of their squares
   */
  static Moments measure(double[] guess, double weight, UnaryOperator<double[]> sumsAbout) {
    int width = guess.length;
    var moments = new Moments(weight, new double[width], new double[width], new double[width]);
    double[] point = guess.clone();
    boolean again = true;
    for (int pass = 0; again && pass < MOST_PASSES; pass++) {
      double[] sums = sumsAbout.apply(point);
      again = false;
      for (int c = 0; c < width; c++) {
        double gap = sums[c] / weight;
        moments.means[c] = point[c] + gap;
        moments.remainders[c] = (point[c] - moments.means[c]) + gap;
        moments.deviations[c] = Math.max(0, sums[width + c] - sums[c] * gap);
        if (sums[c] * gap > OFF_CENTRE * moments.deviations[c] && moments.means[c] != point[c]) {
          point[c] = moments.means[c];
          again = true;
        }
      }
    }
    return moments;
  }

  /** The standard deviations, which are 0 if there is nothing to divide by. */
  double[] spreads(double divisor) {
    double[] spreads = new double[means.length];
    Arrays.setAll(spreads, c -> divisor > 0 ? Math.sqrt(deviations[c] / divisor) : 0);
    return spreads;
  }

  /**
   * What to take off the rows before they are multiplied: the means that dwarf their spread, such
   * as those of timestamps. Few rows can lack such a column, so sparse rows stay sparse.
   */
  Origins origin() {
    double[] point = new double[means.length];
    Arrays.setAll(
        point,
        c ->
            deviations[c] > 0 && means[c] * means[c] > FAR * (deviations[c] / weight)
                ? means[c]
                : 0);
    return Origins.of(point);
  }

  /** The means of the rows less a point. */
  double[] meansFrom(double[] point) {
    double[] gaps = new double[means.length];
    Arrays.setAll(gaps, c -> (means[c] - point[c]) + remainders[c]);
    return gaps;
  }
}
