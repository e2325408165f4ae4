package io.lockstep.core.internal.vector;

import io.lockstep.core.internal.memory.HostMemory;
import io.lockstep.core.internal.memory.Region;
import org.jspecify.annotations.Nullable;

/** Host elements of 4 or 8 bytes as integers, with no bounds check, for loops that move them. */
record RawElements(@Nullable Object array, long address, boolean wide) {
  RawElements(Region region) {
    this(region.array(), region.address(), region.type().bytes() == Long.BYTES);
  }

  long get(long index) {
    return wide
        ? HostMemory.getLong(array, address + 8 * index)
        : HostMemory.getInt(array, address + 4 * index);
  }

  void set(long index, long value) {
    if (wide) {
      HostMemory.putLong(array, address + 8 * index, value);
    } else {
      HostMemory.putInt(array, address + 4 * index, (int) value);
    }
  }
}
