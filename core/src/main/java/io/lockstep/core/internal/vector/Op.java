package io.lockstep.core.internal.vector;

/** What one node of an expression does. A comparison gives an {@code INT32} of 0 or 1. */
public enum Op {
  /** A vector's element. */
  INPUT,
  /** A value that is an argument of the kernel, and no part of its source. */
  SCALAR,
  /** The element's position in the rank's block. */
  POSITION,
  CAST,
  ADD,
  SUBTRACT,
  MULTIPLY,
  DIVIDE,
  POW,
  MIN,
  MAX,
  NEGATE,
  ABS,
  SQRT,
  EXP,
  LOG,
  LOG1P,
  SIN,
  COS,
  TAN,
  TANH,
  FLOOR,
  CEIL,
  RINT,
  LESS,
  LESS_OR_EQUAL,
  EQUAL,
  /** The second argument where the first is not zero, and the third elsewhere. */
  WHERE,
  /** A floating-point number as an integer of its width, in the order of {@code Double.compare}. */
  KEY,
  /** The inverse of {@link #KEY}. */
  UNKEY,
  /** Hashes a {@code long} to a double in [0, 1). */
  UNIFORM,
  /** A Java function of a double, which only the host can run. */
  MAP
}
