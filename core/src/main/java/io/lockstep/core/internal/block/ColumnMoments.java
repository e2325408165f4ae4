package io.lockstep.core.internal.block;

import io.lockstep.core.Communicator;
import io.lockstep.core.ReduceOp;
import java.io.Serializable;
import java.util.Arrays;

/**
 * For each column: the count, the sum, the squared deviations from the mean, the minimum and the
 * maximum. Two sets merge by Chan's formula, so no raw sum of squares is ever formed. The means in
 * that formula are counted from the minimum, so values far from zero cost it no digits. Mutable.
 */
public final class ColumnMoments implements Serializable {
  private static final long serialVersionUID = 1L;

  public final double[] count;
  public final double[] sum;
  public final double[] deviations;
  public final double[] min;
  public final double[] max;

  /** The mean less the minimum. */
  public final double[] rise;

  /** The moments of no rows. */
  public ColumnMoments(int width) {
    count = new double[width];
    sum = new double[width];
    deviations = new double[width];
    min = new double[width];
    max = new double[width];
    rise = new double[width];
    clear();
  }

  public int width() {
    return sum.length;
  }

  public double mean(int c) {
    return sum[c] / count[c];
  }

  /** The sample variance; NaN for fewer than two cells. */
  public double variance(int c) {
    return count[c] < 2 ? Double.NaN : deviations[c] / (count[c] - 1);
  }

  public void clear() {
    Arrays.fill(count, 0);
    Arrays.fill(sum, 0);
    Arrays.fill(deviations, 0);
    Arrays.fill(rise, 0);
    Arrays.fill(min, Double.POSITIVE_INFINITY);
    Arrays.fill(max, Double.NEGATIVE_INFINITY);
  }

  /** Takes in the other's rows, and returns this. */
  public ColumnMoments merge(ColumnMoments other) {
    for (int c = 0; c < width(); c++) {
      merge(c, other, c);
    }
    return this;
  }

  /** Takes in the other's column {@code from} as more cells of column {@code c}. */
  void merge(int c, ColumnMoments other, int from) {
    merge(
        c,
        other.count[from],
        other.sum[from],
        other.deviations[from],
        other.min[from],
        other.max[from],
        other.rise[from]);
  }

  /** Takes in the moments of {@code n} more cells of column {@code c}. */
  public void merge(int c, double n, double total, double squares, double least, double most) {
    merge(c, n, total, squares, least, most, total / n - least);
  }

  private void merge(
      int c, double n, double total, double squares, double least, double most, double above) {
    if (n == 0) {
      return;
    }
    double lowest = Math.min(min[c], least);
    if (count[c] > 0) {
      double share = n / (count[c] + n);
      double gap = (least - min[c]) + (above - rise[c]);
      deviations[c] += gap * gap * (count[c] * share);
      rise[c] += (min[c] - lowest) + gap * share;
    } else {
      rise[c] = above;
    }
    deviations[c] += squares;
    count[c] += n;
    sum[c] += total;
    min[c] = lowest;
    max[c] = Math.max(max[c], most);
  }

  /** What a second pass measures from: the mean, which rounding must not take out of the range. */
  double centre(int c) {
    double mean = mean(c);
    return mean < min[c] ? min[c] : mean > max[c] ? max[c] : mean;
  }

  /**
   * Ends a second pass, which has left each column's sum of gaps from its {@link #centre} in {@link
   * #rise}, and the sum of their squares in {@link #deviations}.
   */
  public void settle() {
    for (int c = 0; c < width(); c++) {
      if (count[c] > 0) {
        double gap = rise[c] / count[c];
        deviations[c] = Math.max(0, deviations[c] - Math.min(gap * rise[c], Double.MAX_VALUE));
        rise[c] = (centre(c) - min[c]) + gap;
      }
    }
  }

  /** Turns the moments of the stored entries of {@code rows} sparse rows into those of the rows. */
  public ColumnMoments addImplicitZeros(long rows) {
    for (int c = 0; c < width(); c++) {
      merge(c, rows - count[c], 0, 0, 0, 0);
    }
    return this;
  }

  /** Replaces these moments by those of all ranks together, as far as they were measured. */
  public ColumnMoments allReduce(Communicator comm, ColumnKernels.Measure measure) {
    int width = width();
    boolean spreads = measure != ColumnKernels.Measure.SUMS;
    double[] totals = Arrays.copyOf(count, (spreads ? 3 : 2) * width);
    System.arraycopy(sum, 0, totals, width, width);
    if (spreads) {
      double[] extremes = Arrays.copyOf(min, 2 * width);
      for (int c = 0; c < width; c++) extremes[width + c] = -max[c];
      comm.allReduce(extremes, ReduceOp.MIN);
      for (int c = 0; c < width; c++) {
        rise[c] = count[c] > 0 ? rise[c] + (min[c] - extremes[c]) : 0;
        totals[2 * width + c] = count[c] * rise[c];
        min[c] = extremes[c];
        max[c] = -extremes[width + c];
      }
    }
    comm.allReduce(totals, ReduceOp.SUM);
    if (spreads) {
      for (int c = 0; c < width; c++) {
        double common = totals[2 * width + c] / Math.max(1, totals[c]);
        deviations[c] += count[c] * (rise[c] - common) * (rise[c] - common);
        rise[c] = common;
      }
      comm.allReduce(deviations, ReduceOp.SUM);
    }
    System.arraycopy(totals, 0, count, 0, width);
    System.arraycopy(totals, width, sum, 0, width);
    return this;
  }
}
