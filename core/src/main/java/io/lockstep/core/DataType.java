package io.lockstep.core;

/** The type of a buffer's elements. */
public enum DataType {
  /** Java's {@code byte}. */
  INT8(1),
  /** Java's {@code int}. */
  INT32(4),
  /** Java's {@code long}. */
  INT64(8),
  /** IEEE 754 half precision. Read and written as {@code float}s, or as raw {@code short}s. */
  FLOAT16(2),
  /** The upper half of a {@code float}. Read and written like {@link #FLOAT16}. */
  BFLOAT16(2),
  /** Java's {@code float}. */
  FLOAT32(4),
  /** Java's {@code double}. */
  FLOAT64(8);

  private final int bytes;

  DataType(int bytes) {
    this.bytes = bytes;
  }

  /** The size of one element. */
  public int bytes() {
    return bytes;
  }

  /** Whether this is a floating-point type. */
  public boolean isFloatingPoint() {
    return this != INT8 && this != INT32 && this != INT64;
  }
}
