package io.lockstep.internal.sql;

import io.lockstep.internal.sql.fold.FoldState;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/**
 * One key's running state: Spark's buffer for the ordinary aggregates, and a fold for each other.
 */
final class GroupState {
  private static final int OBJECT_BYTES = 48;

  final UnsafeRow key;
  final InternalRow scalars;
  final FoldState[] folds;

  /** The sum of its rows' {@linkplain RowChecksum checksums}. */
  long checksum;

  GroupState(UnsafeRow key, InternalRow scalars, FoldState[] folds) {
    this.key = key;
    this.scalars = scalars;
    this.folds = folds;
  }

  long planeBytes() {
    long bytes = 0;
    for (FoldState fold : folds) bytes += fold.bytes();
    return bytes;
  }

  /** An estimate of the heap that it takes in a table. */
  long heapBytes() {
    return OBJECT_BYTES * (4L + scalars.numFields() + 2L * folds.length)
        + key.getSizeInBytes()
        + planeBytes();
  }
}
