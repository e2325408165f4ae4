package io.lockstep.internal.matrix;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.SegmentWriter;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.internal.catalyst.MlVector;
import io.lockstep.internal.catalyst.Numbers;
import io.lockstep.internal.resident.RowReader;
import org.apache.spark.sql.catalyst.InternalRow;

/** Reads an {@code ml.linalg.Vector} from the struct that stores it. Sparse ones stay sparse. */
record MlVectorReader() implements RowReader<InternalRow> {
  @Override
  public DataType type() {
    return DataType.FLOAT64;
  }

  @Override
  public int width(InternalRow row) {
    return row.isNullAt(0) ? NULL : vector(row).size();
  }

  @Override
  public void write(InternalRow row, SegmentWriter writer) {
    MlVector vector = vector(row);
    Region values = Numbers.elements(vector.values(), DataType.FLOAT64);
    if (vector.isSparse()) {
      writer.addSparse(Numbers.elements(vector.indices(), DataType.INT32), values);
    } else {
      writer.addDense(values);
    }
  }

  private static MlVector vector(InternalRow row) {
    return new MlVector(row.getStruct(0, MlVector.FIELDS));
  }
}
