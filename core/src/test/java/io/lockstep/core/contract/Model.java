package io.lockstep.core.contract;

import io.lockstep.core.Buffer;
import io.lockstep.core.DataType;
import io.lockstep.core.ReduceOp;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;

/**
 * Plain sequential arithmetic to compare collectives with. An element is a {@code long}: an integer
 * itself, or the bits of a floating-point number as a double. The floating-point values are such
 * that every order of summing or multiplying seven of them is exact in every type.
 */
record Model(DataType type) {
  private static final double[] COMMON = {-2, -1, -0.5, 0.5, 1, 2, 1, -1};
  private static final double[] RARE = {
    0.0, -0.0, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY
  };

  long[] random(long seed, int length) {
    var random = new SplittableRandom(seed);
    long[] values = new long[length];
    for (int i = 0; i < length; i++) {
      double[] choices = random.nextInt(12) == 0 ? RARE : COMMON;
      values[i] =
          type.isFloatingPoint()
              ? Double.doubleToLongBits(choices[random.nextInt(choices.length)])
              : wrap(random.nextLong());
    }
    return values;
  }

  /** What a receive buffer starts with. */
  long[] poison(int length) {
    long[] values = new long[length];
    Arrays.fill(values, type.isFloatingPoint() ? Double.doubleToLongBits(-3072) : 0x5a);
    return values;
  }

  /** The reduction of the inputs, which for none is the identity. An average is left a sum. */
  long[] reduce(List<long[]> inputs, ReduceOp op, int length) {
    long[] result = new long[length];
    Arrays.setAll(
        result,
        i ->
            inputs.stream()
                .mapToLong(input -> input[i])
                .reduce((a, b) -> combine(a, b, op))
                .orElseGet(() -> identity(op)));
    return result;
  }

  /** Whether {@code actual} is {@code sum / ranks}, rounded to the type. */
  boolean isAverage(long actual, long sum, int ranks) {
    double exact = Double.longBitsToDouble(sum) / ranks;
    int digits =
        switch (type) {
          case BFLOAT16 -> 8;
          case FLOAT16 -> 11;
          case FLOAT32 -> 24;
          default -> 53;
        };
    double value = Double.longBitsToDouble(actual);
    return Double.isFinite(exact)
        ? Math.abs(value - exact) <= Math.scalb(Math.abs(exact), -digits)
        : Double.compare(value, exact) == 0;
  }

  void write(long[] values, Buffer buffer) {
    int n = values.length;
    switch (type) {
      case INT64 -> buffer.write(0, values);
      case INT32 -> buffer.write(0, Arrays.stream(values).mapToInt(v -> (int) v).toArray());
      case FLOAT64 ->
          buffer.write(0, Arrays.stream(values).mapToDouble(Double::longBitsToDouble).toArray());
      case INT8 -> {
        byte[] bytes = new byte[n];
        for (int i = 0; i < n; i++) bytes[i] = (byte) values[i];
        buffer.write(0, bytes);
      }
      case FLOAT32, FLOAT16, BFLOAT16 -> {
        float[] floats = new float[n];
        for (int i = 0; i < n; i++) floats[i] = (float) Double.longBitsToDouble(values[i]);
        buffer.write(0, floats);
      }
    }
  }

  long[] read(Buffer buffer) {
    int n = (int) buffer.length();
    long[] values = new long[n];
    switch (type) {
      case INT64 -> buffer.read(0, values);
      case INT32 -> {
        int[] ints = new int[n];
        buffer.read(0, ints);
        Arrays.setAll(values, i -> ints[i]);
      }
      case INT8 -> {
        byte[] bytes = new byte[n];
        buffer.read(0, bytes);
        Arrays.setAll(values, i -> bytes[i]);
      }
      case FLOAT64 -> {
        double[] doubles = new double[n];
        buffer.read(0, doubles);
        Arrays.setAll(values, i -> Double.doubleToLongBits(doubles[i]));
      }
      case FLOAT32, FLOAT16, BFLOAT16 -> {
        float[] floats = new float[n];
        buffer.read(0, floats);
        Arrays.setAll(values, i -> Double.doubleToLongBits(floats[i]));
      }
    }
    return values;
  }

  private long combine(long a, long b, ReduceOp op) {
    if (!type.isFloatingPoint()) {
      return switch (op) {
        case SUM, AVERAGE -> wrap(a + b);
        case PRODUCT -> wrap(a * b);
        case MIN -> Math.min(a, b);
        case MAX -> Math.max(a, b);
      };
    }
    double x = Double.longBitsToDouble(a);
    double y = Double.longBitsToDouble(b);
    return Double.doubleToLongBits(
        switch (op) {
          case SUM, AVERAGE -> x + y;
          case PRODUCT -> x * y;
          case MIN -> Math.min(x, y);
          case MAX -> Math.max(x, y);
        });
  }

  private long identity(ReduceOp op) {
    double value =
        switch (op) {
          case SUM, AVERAGE -> 0;
          case PRODUCT -> 1;
          case MIN -> Double.POSITIVE_INFINITY;
          case MAX -> Double.NEGATIVE_INFINITY;
        };
    return switch (type) {
      case INT8 -> Math.max(Byte.MIN_VALUE, Math.min(Byte.MAX_VALUE, (int) value));
      case INT32 -> (int) value;
      case INT64 -> (long) value;
      default -> Double.doubleToLongBits(value);
    };
  }

  private long wrap(long value) {
    return type == DataType.INT8 ? (byte) value : type == DataType.INT32 ? (int) value : value;
  }
}
