package io.lockstep.core.internal.block;

import io.lockstep.core.Communicator;
import io.lockstep.core.ReduceOp;
import java.io.Serializable;
import java.util.Arrays;

/**
 * For each column: the count, the sum, the squared deviations from the mean, the minimum and the
 * maximum. Two sets merge by Chan's formula, so no raw sum of squares is ever formed. Mutable.
 */
public final class ColumnMoments implements Serializable {
  private static final long serialVersionUID = 1L;

  public final double[] count;
  public final double[] sum;
  public final double[] deviations;
  public final double[] min;
  public final double[] max;

  /** The moments of no rows. */
  public ColumnMoments(int width) {
    count = new double[width];
    sum = new double[width];
    deviations = new double[width];
    min = new double[width];
    max = new double[width];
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
    Arrays.fill(min, Double.POSITIVE_INFINITY);
    Arrays.fill(max, Double.NEGATIVE_INFINITY);
  }

  /** Takes in the other's rows, and returns this. */
  public ColumnMoments merge(ColumnMoments other) {
    for (int c = 0; c < width(); c++) {
      merge(c, other.count[c], other.sum[c], other.deviations[c], other.min[c], other.max[c]);
    }
    return this;
  }

  /** Takes in the moments of {@code n} more cells of column {@code c}. */
  public void merge(int c, double n, double total, double squares, double least, double most) {
    if (n == 0) {
      return;
    }
    if (count[c] > 0) {
      double gap = total / n - sum[c] / count[c];
      deviations[c] += gap * gap * (count[c] * n / (count[c] + n));
    }
    deviations[c] += squares;
    count[c] += n;
    sum[c] += total;
    min[c] = Math.min(min[c], least);
    max[c] = Math.max(max[c], most);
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
    double[] totals = Arrays.copyOf(count, 2 * width);
    System.arraycopy(sum, 0, totals, width, width);
    comm.allReduce(totals, ReduceOp.SUM);
    if (measure != ColumnKernels.Measure.SUMS) {
      double[] extremes = Arrays.copyOf(min, 2 * width);
      for (int c = 0; c < width; c++) {
        if (count[c] > 0) {
          double gap = sum[c] / count[c] - totals[width + c] / totals[c];
          deviations[c] += count[c] * gap * gap;
        }
        extremes[width + c] = -max[c];
      }
      comm.allReduce(deviations, ReduceOp.SUM);
      comm.allReduce(extremes, ReduceOp.MIN);
      System.arraycopy(extremes, 0, min, 0, width);
      Arrays.setAll(max, c -> -extremes[width + c]);
    }
    System.arraycopy(totals, 0, count, 0, width);
    System.arraycopy(totals, width, sum, 0, width);
    return this;
  }
}
