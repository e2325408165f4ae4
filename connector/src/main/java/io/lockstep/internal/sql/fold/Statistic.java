package io.lockstep.internal.sql.fold;

import java.util.Locale;

/** What a vector aggregate computes for each element. */
public enum Statistic {
  SUM(Folding.SUMS, "sum"),
  AVG(Folding.SUMS, "mean"),
  MIN(Folding.MINIMA, "least value"),
  MAX(Folding.MAXIMA, "greatest value"),
  VAR(Folding.SPREADS, "sample variance"),
  STDDEV(Folding.SPREADS, "sample standard deviation");

  final Folding folding;
  private final String meaning;

  Statistic(Folding folding, String meaning) {
    this.folding = folding;
    this.meaning = meaning;
  }

  public String functionName() {
    return "vec_" + name().toLowerCase(Locale.ROOT);
  }

  public String meaning() {
    return meaning;
  }

  /** With fewer vectors the result is null, as that of Spark's own function is. */
  public int fewestVectors() {
    return folding == Folding.SPREADS ? 2 : 1;
  }

  /** The heap that folding vectors of this width takes. */
  public long bytes(long width) {
    return folding.bytes(width);
  }

  /**
   * Element i over {@code count} values, of which those that the planes have not seen are zeros.
   */
  double of(double[][] planes, int i, double count) {
    return switch (this) {
      case SUM -> planes[0][i];
      case AVG -> planes[0][i] / count;
      case MIN -> planes[0][i] < count ? Folding.least(planes[1][i], 0) : planes[1][i];
      case MAX -> planes[0][i] < count ? Math.max(planes[1][i], 0) : planes[1][i];
      case VAR -> {
        double seen = planes[0][i];
        double mean = planes[3][i] + planes[1][i];
        yield (planes[2][i] + mean * (seen * (count - seen) / count) * mean) / (count - 1);
      }
      case STDDEV -> Math.sqrt(VAR.of(planes, i, count));
    };
  }
}
