package io.lockstep.internal.resident;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.SegmentWriter;
import java.io.Serializable;

/**
 * Reads some numbers out of a source's row. Each task has its own copy, so a reader may keep
 * scratch.
 */
public interface RowReader<T> extends Serializable {
  /** The width of a null row. */
  int NULL = -1;

  /** How the numbers are stored. */
  DataType type();

  /** How many there are, or {@link #NULL}. */
  int width(T row);

  /** Adds a row that is not null. */
  void write(T row, SegmentWriter writer);
}
