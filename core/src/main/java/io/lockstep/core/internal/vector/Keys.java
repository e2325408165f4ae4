package io.lockstep.core.internal.vector;

import io.lockstep.core.DataType;

/**
 * Floating-point numbers as integers of the same order, which is that of {@code Double.compare}.
 */
public final class Keys {
  private Keys() {}

  public static long of(double value) {
    return flip(Double.doubleToLongBits(value));
  }

  static int of(float value) {
    return flip(Float.floatToIntBits(value));
  }

  /** The value of this type that has the key. An integer is its own key. */
  public static double toDouble(long key, DataType type) {
    return switch (type) {
      case FLOAT64 -> Double.longBitsToDouble(flip(key));
      case FLOAT32 -> Float.intBitsToFloat(flip((int) key));
      default -> (double) key;
    };
  }

  private static long flip(long bits) {
    return bits ^ ((bits >> 63) >>> 1);
  }

  private static int flip(int bits) {
    return bits ^ ((bits >> 31) >>> 1);
  }
}
