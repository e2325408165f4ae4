package io.lockstep.internal.tools.bench.collectives;

import io.lockstep.core.Buffer;
import java.util.function.LongToIntFunction;

/** The benchmarks' data: small whole numbers, whose sums are exact as floats in any order. */
final class Values {
  private static final int TILE = 1 << 16;

  private Values() {}

  static int of(int rank, long index) {
    return (int) (index % 1021) + 3 * rank + 1;
  }

  /** The sum of {@link #of} over the first {@code ranks} ranks. */
  static int sum(int ranks, long index) {
    return ranks * of(0, index) + 3 * ranks * (ranks - 1) / 2;
  }

  static void fill(Buffer floats, int rank) {
    for (long at = 0; at < floats.length(); at += TILE) {
      float[] tile = new float[(int) Math.min(TILE, floats.length() - at)];
      for (int i = 0; i < tile.length; i++) tile[i] = of(rank, at + i);
      floats.write(at, tile);
    }
  }

  static long countWrong(Buffer floats, LongToIntFunction expected) {
    long wrong = 0;
    for (long at = 0; at < floats.length(); at += TILE) {
      float[] tile = new float[(int) Math.min(TILE, floats.length() - at)];
      floats.read(at, tile);
      for (int i = 0; i < tile.length; i++) {
        if (tile[i] != expected.applyAsInt(at + i)) {
          wrong++;
        }
      }
    }
    return wrong;
  }
}
