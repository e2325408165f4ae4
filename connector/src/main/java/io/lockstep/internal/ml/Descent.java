package io.lockstep.internal.ml;

import java.io.Serializable;

/** The parameters that both regressions have, under MLlib's names. */
public record Descent(
    double regParam,
    double elasticNetParam,
    boolean standardization,
    boolean fitIntercept,
    int maxIter,
    double tol)
    implements Serializable {

  boolean hasL1() {
    return regParam * elasticNetParam != 0;
  }

  /** The factor of a standardized coefficient's absolute value, given its feature's spread. */
  double l1(double spread) {
    return regParam * elasticNetParam * unit(spread);
  }

  /** The factor of half its square. */
  double l2(double spread) {
    return regParam * (1 - elasticNetParam) * unit(spread) * unit(spread);
  }

  private double unit(double spread) {
    return standardization ? 1 : spread == 0 ? 0 : 1 / spread;
  }
}
