package io.lockstep.core.internal.cuda;

import io.lockstep.core.DataType;
import java.math.BigInteger;

/**
 * How {@code dense_columns.cu} cuts rows of one width; its first comment defines the terms.
 *
 * @param vector the cells that a thread loads at once
 * @param slots the vectors in a stripe
 * @param depth the stripes in a tile
 */
record Stripes(int vector, long slots, int depth) {
  private static final int VECTOR_BYTES = 16;
  private static final int MOST_DEPTH = 8;

  /** A tile should fit in a segment of the usual size, or it would never be whole. */
  private static final long MOST_TILE_BYTES = 8 << 20;

  /** Past this, a stripe of several rows costs more scratch space than vector loads are worth. */
  private static final long MOST_SLOTS_OF_SEVERAL_ROWS = 1 << 17;

  static Stripes of(DataType type, int width) {
    int vector = VECTOR_BYTES / type.bytes();
    int common = BigInteger.valueOf(width).gcd(BigInteger.valueOf(vector)).intValue();
    // After this many vectors, the next one starts a row again.
    long period = width / common;
    if (common < vector && period > MOST_SLOTS_OF_SEVERAL_ROWS) {
      vector = 1;
      period = width;
    }
    long slots = period * ((Kernel.BLOCK_THREADS + period - 1) / period);
    long fitting = Long.highestOneBit(MOST_TILE_BYTES / (slots * vector * type.bytes()));
    return new Stripes(vector, slots, (int) Math.max(1, Math.min(MOST_DEPTH, fitting)));
  }

  long cells() {
    return slots * vector;
  }

  long tilesIn(long segmentCells) {
    long tileCells = cells() * depth;
    return (segmentCells + tileCells - 1) / tileCells;
  }
}
