package io.lockstep;

import org.apache.spark.ml.linalg.Vector;

/**
 * The rows of a matrix that one rank holds, numbered from 0 in rising order of their global
 * indices. Valid until the rank's function returns, and not thread-safe. Not for users to
 * implement.
 */
public interface MatrixBlock {
  /** The number of rows on this rank, which may be 0. */
  long rowCount();

  /** A row's index in the whole matrix. A block's rows need not be consecutive there. */
  long globalIndex(long row);

  /**
   * A copy of a row, sparse if it is stored so. Going through the rows in order is the quickest.
   */
  Vector row(long row);
}
