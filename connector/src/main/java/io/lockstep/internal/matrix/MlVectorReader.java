package io.lockstep.internal.matrix;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.SegmentWriter;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.internal.catalyst.Numbers;
import org.apache.spark.sql.catalyst.InternalRow;

/** Reads an {@code ml.linalg.Vector} from the struct that stores it. Sparse ones stay sparse. */
record MlVectorReader() implements RowReader {
  private static final int KIND = 0;
  private static final int SIZE = 1;
  private static final int INDICES = 2;
  private static final int VALUES = 3;
  private static final int FIELDS = 4;
  private static final byte SPARSE = 0;

  @Override
  public DataType type() {
    return DataType.FLOAT64;
  }

  @Override
  public int width(InternalRow row) {
    if (row.isNullAt(0)) {
      return NULL;
    }
    InternalRow vector = row.getStruct(0, FIELDS);
    return vector.getByte(KIND) == SPARSE
        ? vector.getInt(SIZE)
        : vector.getArray(VALUES).numElements();
  }

  @Override
  public void write(InternalRow row, SegmentWriter writer) {
    InternalRow vector = row.getStruct(0, FIELDS);
    Region values = Numbers.elements(vector.getArray(VALUES), DataType.FLOAT64);
    if (vector.getByte(KIND) == SPARSE) {
      writer.addSparse(Numbers.elements(vector.getArray(INDICES), DataType.INT32), values);
    } else {
      writer.addDense(values);
    }
  }
}
