package io.lockstep.internal.vector;

import io.lockstep.core.DataType;
import java.util.List;

/** What vectors refuse. */
final class Limits {
  /** The most elements that pass between a vector and one array: 256 MiB of doubles. */
  static final int LOCAL = 1 << 25;

  /** The most bins or top values, all of which every rank must hold. */
  static final int RESULTS = 1 << 20;

  static final int QUANTILES = 10_001;

  private static final long LENGTH = 1L << 60;
  private static final List<DataType> TYPES =
      List.of(DataType.FLOAT32, DataType.FLOAT64, DataType.INT32, DataType.INT64);

  private Limits() {}

  static DataType checkType(DataType type) {
    if (!TYPES.contains(type)) {
      throw new IllegalArgumentException(
          "A vector cannot hold %s. Choose from: %s.".formatted(type, TYPES));
    }
    return type;
  }

  static void checkLength(long length) {
    checkRange("The length", length, 0, LENGTH);
  }

  static void checkRange(String what, long value, long least, long most) {
    if (value < least || value > most) {
      throw new IllegalArgumentException(
          "%s is %d, but must be from %d to %d.".formatted(what, value, least, most));
    }
  }

  static void checkLocal(long length, String cure) {
    if (length > LOCAL) {
      throw new IllegalArgumentException(
          "%d elements are too many for one array: the limit is %d. %s"
              .formatted(length, LOCAL, cure));
    }
  }

  static void checkNotEmpty(long length, String what) {
    if (length == 0) {
      throw new IllegalArgumentException(
          "An empty vector has no %s. Check its length first.".formatted(what));
    }
  }
}
