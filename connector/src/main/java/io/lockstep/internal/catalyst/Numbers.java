package io.lockstep.internal.catalyst;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.Region;
import java.io.Serializable;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.unsafe.bitset.BitSetMethods;

/** Reads numbers out of Spark's internal rows and arrays. */
public final class Numbers {
  /** Reads one field or element, which is not null, as a double. */
  public interface Getter extends Serializable {
    double get(SpecializedGetters from, int index);
  }

  private Numbers() {}

  /** Empty if the type is not numeric. */
  public static Optional<Getter> getter(org.apache.spark.sql.types.DataType type) {
    if (type instanceof DecimalType decimal) {
      return Optional.of(
          (from, i) -> from.getDecimal(i, decimal.precision(), decimal.scale()).toDouble());
    } else if (type.equals(DataTypes.DoubleType)) {
      return Optional.of(SpecializedGetters::getDouble);
    } else if (type.equals(DataTypes.FloatType)) {
      return Optional.of(SpecializedGetters::getFloat);
    } else if (type.equals(DataTypes.LongType)) {
      return Optional.of((from, i) -> (double) from.getLong(i));
    } else if (type.equals(DataTypes.IntegerType)) {
      return Optional.of(SpecializedGetters::getInt);
    } else if (type.equals(DataTypes.ShortType)) {
      return Optional.of(SpecializedGetters::getShort);
    } else if (type.equals(DataTypes.ByteType)) {
      return Optional.of(SpecializedGetters::getByte);
    }
    return Optional.empty();
  }

  /** The position of the array's first null, or -1. */
  public static int firstNull(ArrayData array) {
    if (array instanceof UnsafeArrayData unsafe) {
      long bitmapWords = (unsafe.numElements() + 63L) / 64;
      if (!BitSetMethods.anySet(
          unsafe.getBaseObject(), unsafe.getBaseOffset() + Long.BYTES, bitmapWords)) {
        return -1;
      }
    }
    for (int i = 0; i < array.numElements(); i++) {
      if (array.isNullAt(i)) {
        return i;
      }
    }
    return -1;
  }

  /** An array of {@code INT32}, {@code FLOAT32} or {@code FLOAT64}, with no copy where possible. */
  public static Region elements(ArrayData array, DataType type) {
    if (array instanceof UnsafeArrayData unsafe) {
      long start =
          unsafe.getBaseOffset()
              + UnsafeArrayData.calculateHeaderPortionInBytes(unsafe.numElements());
      return new Region(unsafe.getBaseObject(), start, type, unsafe.numElements(), null);
    }
    return Region.of(
        type == DataType.INT32
            ? array.toIntArray()
            : type == DataType.FLOAT32 ? array.toFloatArray() : array.toDoubleArray());
  }
}
