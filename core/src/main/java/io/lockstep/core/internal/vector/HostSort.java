package io.lockstep.core.internal.vector;

import io.lockstep.core.internal.memory.Region;
import java.util.Arrays;

/** Sorts ints or longs outside the heap, where {@code Arrays.sort} cannot reach. */
final class HostSort {
  private static final int BITS = 11;
  private static final int DIGITS = 1 << BITS;

  private HostSort() {}

  /** A radix sort from the lowest digit up, which skips the digits that all keys share. */
  static void sort(Region keys, Region spare) {
    int width = keys.type().bytes() * Byte.SIZE;
    long sign = 1L << (width - 1);
    long[][] counts = count(keys, (width + BITS - 1) / BITS, sign);
    Region from = keys;
    Region to = spare;
    for (int pass = 0; pass < counts.length; pass++) {
      if (Arrays.stream(counts[pass]).noneMatch(count -> count == keys.length())) {
        scatter(from, new RawElements(to), counts[pass], pass * BITS, sign);
        Region sorted = to;
        to = from;
        from = sorted;
      }
    }
    from.copyTo(keys);
  }

  /** Merges neighbouring runs until one is left. */
  static void merge(Region keys, Region spare, long[] runs) {
    long[] starts = new long[runs.length + 1];
    for (int i = 0; i < runs.length; i++) starts[i + 1] = starts[i] + runs[i];
    Region from = keys;
    Region to = spare;
    for (int step = 1; step < runs.length; step *= 2) {
      for (int i = 0; i < runs.length; i += 2 * step) {
        long middle = starts[Math.min(i + step, runs.length)];
        mergeTwo(
            new RawElements(from),
            new RawElements(to),
            starts[i],
            middle,
            starts[Math.min(i + 2 * step, runs.length)]);
      }
      Region merged = to;
      to = from;
      from = merged;
    }
    from.copyTo(keys);
  }

  private static long[][] count(Region keys, int passes, long sign) {
    long[][] counts = new long[passes][DIGITS];
    var words = new RawElements(keys);
    for (long i = 0; i < keys.length(); i++) {
      long key = words.get(i) + sign;
      for (int pass = 0; pass < passes; pass++) {
        counts[pass][(int) (key >>> (pass * BITS)) & (DIGITS - 1)]++;
      }
    }
    return counts;
  }

  private static void scatter(Region from, RawElements to, long[] counts, int shift, long sign) {
    long[] next = new long[DIGITS];
    for (int digit = 1; digit < DIGITS; digit++) next[digit] = next[digit - 1] + counts[digit - 1];
    var words = new RawElements(from);
    for (long i = 0; i < from.length(); i++) {
      long key = words.get(i);
      to.set(next[(int) ((key + sign) >>> shift) & (DIGITS - 1)]++, key);
    }
  }

  private static void mergeTwo(
      RawElements from, RawElements to, long start, long middle, long end) {
    long left = start;
    long right = middle;
    long out = start;
    while (left < middle && right < end) {
      long a = from.get(left);
      long b = from.get(right);
      int takesRight = b < a ? 1 : 0;
      to.set(out++, Math.min(a, b));
      right += takesRight;
      left += 1 - takesRight;
    }
    while (left < middle) to.set(out++, from.get(left++));
    while (right < end) to.set(out++, from.get(right++));
  }
}
