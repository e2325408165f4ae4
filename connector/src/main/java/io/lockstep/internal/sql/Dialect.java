package io.lockstep.internal.sql;

/** Whose rules a vector aggregate follows. */
enum Dialect {
  /** The {@code vec_} functions: a null element is an error. */
  LOCKSTEP,
  /** Spark's {@code vector_} functions: a vector with a null is skipped, and floats stay floats. */
  SPARK,
  /** For {@code stats}: a null element does not count, and the result is the fold's state. */
  CELLS
}
