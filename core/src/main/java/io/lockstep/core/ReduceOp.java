package io.lockstep.core;

/** How a collective combines the ranks' elements. It computes in the buffer's own type. */
public enum ReduceOp {
  /** The sum. Integers wrap as in Java. */
  SUM,
  /** The product. Integers wrap as in Java. */
  PRODUCT,
  /** The minimum, with NaN propagating as in {@link Math#min(double, double)}. */
  MIN,
  /** The maximum, with NaN propagating as in {@link Math#max(double, double)}. */
  MAX,
  /** The sum divided by the number of ranks. For floating-point types, and not for scans. */
  AVERAGE
}
