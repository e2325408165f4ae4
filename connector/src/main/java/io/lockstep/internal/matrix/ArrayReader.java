package io.lockstep.internal.matrix;

import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.block.SegmentWriter;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.internal.catalyst.Numbers;
import io.lockstep.internal.resident.RowReader;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.DataTypes;

/** Reads an array of numbers. Floats and doubles are copied as they are, in one move. */
final class ArrayReader implements RowReader<InternalRow> {
  private static final long serialVersionUID = 1L;

  private final String column;
  private final DataType type;
  private final boolean converts;
  private final Numbers.Getter getter;
  private double[] converted = {};

  ArrayReader(String column, org.apache.spark.sql.types.DataType element, Numbers.Getter getter) {
    this.column = column;
    this.type = element.equals(DataTypes.FloatType) ? DataType.FLOAT32 : DataType.FLOAT64;
    this.converts = type == DataType.FLOAT64 && !element.equals(DataTypes.DoubleType);
    this.getter = getter;
  }

  @Override
  public DataType type() {
    return type;
  }

  @Override
  public int width(InternalRow row) {
    return row.isNullAt(0) ? NULL : row.getArray(0).numElements();
  }

  @Override
  public void write(InternalRow row, SegmentWriter writer) {
    ArrayData array = row.getArray(0);
    int gap = Numbers.firstNull(array);
    if (gap >= 0) {
      throw new LockstepException(
          "A vector in column '%s' has a null at index %d. Fill such nulls, with transform and coalesce for example, or filter those rows out."
              .formatted(column, gap));
    }
    if (!converts) {
      writer.addDense(Numbers.elements(array, type));
      return;
    }
    if (converted.length != array.numElements()) {
      converted = new double[array.numElements()];
    }
    Arrays.setAll(converted, i -> getter.get(array, i));
    writer.addDense(Region.of(converted));
  }
}
