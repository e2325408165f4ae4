package io.lockstep.core.internal.memory;

import io.lockstep.core.DataType;
import io.lockstep.core.ReduceOp;

/** Single elements of any type, converted as by a Java cast. */
public final class Elements {
  private Elements() {}

  /** A new host region that holds one element. */
  public static Region of(DataType type, Number value) {
    Object array =
        switch (type) {
          case INT8 -> new byte[] {value.byteValue()};
          case INT32 -> new int[] {value.intValue()};
          case INT64 -> new long[] {value.longValue()};
          case FLOAT16, BFLOAT16 -> new short[] {Halves.fromFloat(type, value.floatValue())};
          case FLOAT32 -> new float[] {value.floatValue()};
          case FLOAT64 -> new double[] {value.doubleValue()};
        };
    return Region.of(array).as(type);
  }

  /** The first element of a region. */
  public static Number first(Region region) {
    DataType type = region.type();
    Region one = region.slice(0, 1);
    return switch (type) {
      case INT8 -> Byte.valueOf(read(one, new byte[1])[0]);
      case INT32 -> Integer.valueOf(read(one, new int[1])[0]);
      case INT64 -> Long.valueOf(read(one, new long[1])[0]);
      case FLOAT16, BFLOAT16 -> Float.valueOf(Halves.toFloat(type, read(one, new short[1])[0]));
      case FLOAT32 -> Float.valueOf(read(one, new float[1])[0]);
      case FLOAT64 -> Double.valueOf(read(one, new double[1])[0]);
    };
  }

  /** The element that leaves any other unchanged under the operator. */
  public static Region identity(DataType type, ReduceOp op) {
    long largest = Long.MAX_VALUE >> (Long.SIZE - Byte.SIZE * type.bytes());
    return switch (op) {
      case SUM, AVERAGE -> of(type, 0);
      case PRODUCT -> of(type, 1);
      case MIN -> type.isFloatingPoint() ? of(type, Double.POSITIVE_INFINITY) : of(type, largest);
      case MAX -> type.isFloatingPoint() ? of(type, Double.NEGATIVE_INFINITY) : of(type, ~largest);
    };
  }

  /** Copies a region to the start of an array, and returns the array. */
  public static <A> A read(Region region, A array) {
    region.copyTo(Region.of(array));
    return array;
  }
}
