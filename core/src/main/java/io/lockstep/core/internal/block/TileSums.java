package io.lockstep.core.internal.block;

import io.lockstep.core.internal.util.Cores;
import java.util.List;
import java.util.function.BiConsumer;

/** Adds up what tiles contribute to an array, on all of a rank's cores and in a fixed order. */
public final class TileSums {
  /** Fewer tiles than this are done sooner than another thread would wake. */
  private static final int GRAIN = 4;

  private TileSums() {}

  /** Gives each thread a share of the tiles and an array to add to, and returns {@code total}. */
  public static double[] add(
      Cores cores, List<Tile> tiles, double[] total, BiConsumer<List<Tile>, double[]> work) {
    // The threads' arrays together stay within an eighth of the heap.
    long fitting = Runtime.getRuntime().maxMemory() / 8 / Math.max(1, total.length) / Double.BYTES;
    List<double[]> parts =
        cores.split(
            tiles.size(),
            Math.max(GRAIN, tiles.size() / Math.max(1, fitting)),
            (from, to) -> {
              double[] part = from == 0 ? total : new double[total.length];
              work.accept(tiles.subList((int) from, (int) to), part);
              return part;
            });
    for (double[] part : parts.subList(1, parts.size())) {
      for (int i = 0; i < total.length; i++) total[i] += part[i];
    }
    return total;
  }
}
