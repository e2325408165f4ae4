package io.lockstep;

import io.lockstep.core.internal.block.ColumnMoments;
import java.io.Serializable;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** Figures for each column of a matrix, accumulated in double. One that is undefined is NaN. */
public final class ColumnStatistics implements Serializable {
  private static final long serialVersionUID = 1L;

  private final ColumnMoments moments;

  ColumnStatistics(ColumnMoments moments) {
    this.moments = moments;
  }

  /** The sum of each column. */
  public double[] sums() {
    return moments.sum.clone();
  }

  /** The mean of each column. */
  public double[] means() {
    return each(moments::mean);
  }

  /** The sample variance of each column, which divides by n - 1. */
  public double[] variances() {
    return each(moments::variance);
  }

  /** The square root of each column's {@link #variances variance}. */
  public double[] standardDeviations() {
    return each(c -> Math.sqrt(moments.variance(c)));
  }

  /** The least value of each column. A NaN in the column makes it NaN. */
  public double[] minima() {
    return each(c -> moments.count[c] == 0 ? Double.NaN : moments.min[c]);
  }

  /** The greatest value of each column. A NaN in the column makes it NaN. */
  public double[] maxima() {
    return each(c -> moments.count[c] == 0 ? Double.NaN : moments.max[c]);
  }

  private double[] each(IntToDoubleFunction figure) {
    return IntStream.range(0, moments.width()).mapToDouble(figure).toArray();
  }
}
