package io.lockstep.internal.ml;

import java.io.Serializable;
import java.util.Arrays;

/**
 * Weighted figures of some columns.
 *
 * @param deviations the sums of squares about the means; exactly 0 for a constant column
 */
@SuppressWarnings("ArrayRecordComponent")
record Moments(double[] means, double[] deviations) implements Serializable {
  /** From the sums of the cells less their shifts, and after those the sums of their squares. */
  static Moments about(double[] shift, double[] sums, double totalWeight) {
    int width = shift.length;
    var moments = new Moments(new double[width], new double[width]);
    for (int c = 0; c < width; c++) {
      double gap = sums[c] / totalWeight;
      moments.means[c] = shift[c] + gap;
      moments.deviations[c] = Math.max(0, sums[width + c] - sums[c] * gap);
    }
    return moments;
  }

  /** The standard deviations, which are 0 if there is nothing to divide by. */
  double[] spreads(double divisor) {
    double[] spreads = new double[means.length];
    Arrays.setAll(spreads, c -> divisor > 0 ? Math.sqrt(deviations[c] / divisor) : 0);
    return spreads;
  }
}
