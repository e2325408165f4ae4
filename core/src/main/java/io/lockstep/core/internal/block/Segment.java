package io.lockstep.core.internal.block;

import io.lockstep.core.internal.memory.Allocation;
import java.util.List;

/** Consecutive rows of a matrix, at least one, in {@code FLOAT32} or {@code FLOAT64}. */
public sealed interface Segment extends AutoCloseable {
  int rows();

  int width();

  Allocation values();

  List<Allocation> allocations();

  /** Frees the memory, once nothing uses it. */
  @Override
  default void close() {
    allocations().forEach(Allocation::release);
  }

  /** Row after row, with no padding. */
  record Dense(int rows, int width, Allocation values) implements Segment {
    @Override
    public List<Allocation> allocations() {
      return List.of(values);
    }
  }

  /**
   * Compressed sparse rows: row r has the entries from {@code rowStarts[r]} up to {@code
   * rowStarts[r + 1]}, with ascending columns. Both index arrays are {@code INT32}.
   */
  record Sparse(int rows, int width, Allocation rowStarts, Allocation columns, Allocation values)
      implements Segment {
    @Override
    public List<Allocation> allocations() {
      return List.of(rowStarts, columns, values);
    }
  }
}
