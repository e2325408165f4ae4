package io.lockstep.internal.matrix;

import io.lockstep.DistributedVector;

/** What an operation takes beside a matrix. Each reaches the rank's code as a region. */
public sealed interface Argument {
  /** Doubles that every rank gets, on the host. The array must be no one else's. */
  @SuppressWarnings("ArrayRecordComponent") // Arguments are never compared.
  record Values(double[] array) implements Argument {}

  /** An element for each row, laid out as the rows are and beside them. */
  record PerRow(DistributedVector vector) implements Argument {}

  /** An element for each column, all on every rank. */
  record PerColumn(DistributedVector vector) implements Argument {}
}
