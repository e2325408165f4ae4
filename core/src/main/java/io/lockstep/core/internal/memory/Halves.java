package io.lockstep.core.internal.memory;

import io.lockstep.core.DataType;

/** Converts the two 16-bit floating-point types, rounding to nearest and ties to even. */
public final class Halves {
  private Halves() {}

  public static boolean isHalf(DataType type) {
    return type == DataType.FLOAT16 || type == DataType.BFLOAT16;
  }

  public static float toFloat(DataType type, short bits) {
    if (type == DataType.BFLOAT16) {
      return Float.intBitsToFloat(bits << 16);
    }
    int sign = (bits & 0x8000) << 16;
    int shifted = (bits & 0x7fff) << 13;
    if (shifted >= 0x7c00 << 13) {
      return Float.intBitsToFloat(sign | 0x7f800000 | shifted);
    }
    // Scaling corrects the exponent's bias, for subnormal numbers too.
    return Float.intBitsToFloat(sign | shifted) * 0x1p112f;
  }

  public static short fromFloat(DataType type, float value) {
    boolean brain = type == DataType.BFLOAT16;
    if (Float.isNaN(value)) {
      return (short) (brain ? 0x7fc0 : 0x7e00);
    }
    int bits = Float.floatToRawIntBits(value);
    if (brain) {
      return (short) dropBits(bits, 16);
    }
    int sign = (bits >>> 16) & 0x8000;
    float magnitude = Math.abs(value);
    if (magnitude < 0x1p-14f) {
      return (short) (sign | (int) Math.rint(magnitude * 0x1p24f));
    }
    int rebiased = (bits & 0x7fffffff) - (112 << 23);
    return (short) (sign | Math.min(dropBits(rebiased, 13), 0x7c00));
  }

  private static int dropBits(int bits, int count) {
    int odd = (bits >>> count) & 1;
    return (bits + (1 << (count - 1)) - 1 + odd) >>> count;
  }
}
