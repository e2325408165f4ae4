package io.lockstep.internal.matrix;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.SegmentWriter;
import java.io.Serializable;
import org.apache.spark.sql.catalyst.InternalRow;

/**
 * Reads the vector in an internal row. Each task has its own copy, so a reader may keep scratch.
 */
interface RowReader extends Serializable {
  /** The width of a null row. */
  int NULL = -1;

  /** How the elements are stored. */
  DataType type();

  /** The vector's length, or {@link #NULL}. */
  int width(InternalRow row);

  /** Adds a vector that is not null. */
  void write(InternalRow row, SegmentWriter writer);
}
