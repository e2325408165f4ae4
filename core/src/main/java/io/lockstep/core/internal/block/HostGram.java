package io.lockstep.core.internal.block;

import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.Region;
import java.util.Arrays;
import java.util.List;

/** One thread's share of {@link MatrixKernels#gram}. */
final class HostGram {
  private static final int LEAST_TILE_ROWS = 128;
  private static final int LEAST_TILE_CELLS = 1 << 14;

  /** A sparse tile with more than one cell in this many is quicker to multiply as a dense one. */
  private static final int SPARSITY = 5;

  private final Multiplier multiplier;
  private final TileReader reader = new TileReader();
  private final double[] shift;
  private final int width;
  private final Origins origin;
  private final double[] gram;

  /** Rows that are a power of two apart would all compete for the same few lines of the cache. */
  private final int stride;

  private double[] centred = {};

  HostGram(Multiplier multiplier, double[] shift, double[] gram) {
    this.multiplier = multiplier;
    this.shift = shift;
    this.gram = gram;
    width = shift.length;
    stride = width % 64 == 0 ? width + 8 : width;
    origin = Origins.of(shift);
  }

  static int tileRows(int width) {
    return Math.max(LEAST_TILE_ROWS, LEAST_TILE_CELLS / Math.max(1, width));
  }

  void add(List<Tile> tiles, List<Region> weights) {
    double[] weight = new double[Tile.mostRows(tiles)];
    Arrays.fill(weight, 1);
    for (Tile tile : width == 0 ? List.<Tile>of() : tiles) {
      reader.read(tile);
      if (!weights.isEmpty()) {
        Elements.read(tile.partOf(weights.get(tile.index()), 1), weight);
      }
      int rows = tile.rows();
      if (tile.isSparse()
          && (reader.start(rows) / rows + origin.columns.length) * SPARSITY < width) {
        reader.subtract(tile, origin, row -> 0);
        addPairs(rows, weight);
      } else {
        centre(tile, weight);
        multiplier.addGram(width, rows, centred, stride, gram);
      }
    }
  }

  /** Makes the rows dense, shifts them, and scales them by the roots of their weights. */
  private void centre(Tile tile, double[] weights) {
    if (centred.length < (tile.rows() + 1) * stride) {
      centred = new double[(tile.rows() + 1) * stride];
    }
    double[] x = new double[width];
    for (int row = 0; row < tile.rows(); row++) {
      reader.copyDense(row, x);
      double root = Math.sqrt(weights[row]);
      for (int c = 0; c < x.length; c++) x[c] = (x[c] - shift[c]) * root;
      System.arraycopy(x, 0, centred, row * stride, width);
    }
  }

  private void addPairs(int rows, double[] weights) {
    int[] columns = reader.columns();
    double[] values = reader.values();
    for (int row = 0; row < rows; row++) {
      int first = reader.start(row);
      for (int j = first, end = reader.start(row + 1); j < end; j++) {
        int base = columns[j] * width;
        double by = values[j] * weights[row];
        for (int i = first; i <= j; i++) gram[base + columns[i]] += values[i] * by;
      }
    }
  }
}
