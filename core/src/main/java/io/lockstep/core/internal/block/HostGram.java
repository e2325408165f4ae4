package io.lockstep.core.internal.block;

import dev.ludovic.netlib.blas.BLAS;
import dev.ludovic.netlib.blas.NativeBLAS;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** One thread's share of {@link MatrixKernels#gram}. */
final class HostGram {
  private static final int LEAST_TILE_ROWS = 256;
  private static final int LEAST_TILE_CELLS = 1 << 14;

  /** The columns of the triangle that one product fills. */
  private static final int PANEL = 24;

  /** A sparse tile with more than one cell in this many is quicker to multiply as a dense one. */
  private static final int SPARSITY = 5;

  private final BLAS blas;
  private final double[] shift;
  private final int width;
  private final int[] shifted;
  private final double[] gram;
  private final TileReader reader = new TileReader();
  private double[] byColumn = {};

  HostGram(BLAS blas, double[] shift) {
    this.blas = blas;
    this.shift = shift;
    width = shift.length;
    shifted = IntStream.range(0, width).filter(c -> shift[c] != 0).toArray();
    gram = new double[width * width];
  }

  static int tileRows(int width) {
    return Math.max(LEAST_TILE_ROWS, LEAST_TILE_CELLS / Math.max(1, width));
  }

  double[] of(List<Tile> tiles) {
    for (Tile tile : width == 0 ? List.<Tile>of() : tiles) {
      reader.read(tile);
      int rows = tile.rows();
      if (tile.isSparse() && (reader.start(rows) / rows + shifted.length) * SPARSITY < width) {
        addPairs(rows);
        continue;
      }
      if (byColumn.length < rows * width) {
        byColumn = new double[rows * width];
      }
      if (tile.isSparse()) {
        scatter(rows);
      } else {
        transpose(rows);
      }
      addProducts(rows);
    }
    return gram;
  }

  /** Eight rows at a time, so that whole cache lines are written. */
  private void transpose(int rows) {
    double[] from = reader.values();
    double[] to = byColumn;
    for (int first = 0; first < rows; first += 8) {
      int end = Math.min(rows, first + 8);
      for (int c = 0; c < width; c++) {
        double by = shift[c];
        for (int row = first; row < end; row++) to[c * rows + row] = from[row * width + c] - by;
      }
    }
  }

  private void scatter(int rows) {
    for (int c = 0; c < width; c++) Arrays.fill(byColumn, c * rows, (c + 1) * rows, -shift[c]);
    for (int row = 0; row < rows; row++) {
      for (int at = reader.start(row); at < reader.start(row + 1); at++) {
        byColumn[reader.columns()[at] * rows + row] += reader.values()[at];
      }
    }
  }

  /** The Java BLAS has no vectorized {@code dsyrk}, so there {@code dgemm} covers the triangle. */
  private void addProducts(int rows) {
    double[] x = byColumn;
    if (blas instanceof NativeBLAS) {
      blas.dsyrk("U", "T", width, rows, 1, x, rows, 1, gram, width);
      return;
    }
    for (int j = 0; j < width; j += PANEL) {
      int n = Math.min(PANEL, width - j);
      blas.dgemm(
          "T", "N", j + n, n, rows, 1, x, 0, rows, x, j * rows, rows, 1, gram, j * width, width);
    }
  }

  /** A shifted row's entries are its stored columns merged with the shifted ones. */
  private void addPairs(int rows) {
    int[] stored = reader.columns();
    int[] columns = new int[width];
    double[] values = new double[width];
    for (int row = 0; row < rows; row++) {
      int n = 0;
      int at = reader.start(row);
      int end = reader.start(row + 1);
      for (int next = 0; at < end || next < shifted.length; n++) {
        int own = at < end ? stored[at] : width;
        int other = next < shifted.length ? shifted[next] : width;
        columns[n] = Math.min(own, other);
        values[n] = (own <= other ? reader.values()[at++] : 0) - shift[columns[n]];
        next += other <= own ? 1 : 0;
      }
      for (int j = 0; j < n; j++) {
        int base = columns[j] * width;
        for (int i = 0; i <= j; i++) gram[base + columns[i]] += values[i] * values[j];
      }
    }
  }
}
