package io.lockstep.core.internal.block;

import java.util.Arrays;

/**
 * One thread's products with one tile at a time, X, be it dense or sparse. The other operands have
 * {@code count} columns and lie row after row.
 */
public final class TileProducts {
  private final TileReader reader = new TileReader();
  private final Multiplier multiplier;
  private final int count;
  private double[] product = {};

  public TileProducts(Multiplier multiplier, int count) {
    this.multiplier = multiplier;
    this.count = count;
  }

  /** Holds X. The products take the tile that it read last. */
  public TileReader reader() {
    return reader;
  }

  /** X times the factor, in an array that the next call overwrites. */
  public double[] times(Tile tile, double[] factor) {
    int cells = tile.rows() * count;
    if (product.length < cells) {
      product = new double[cells];
    }
    Arrays.fill(product, 0, cells, 0);
    if (tile.isSparse()) {
      for (int row = 0; row < tile.rows(); row++) gather(row, factor);
    } else if (tile.width() > 0 && count > 0) {
      multiplier.addTimes(tile.rows(), count, tile.width(), reader.values(), factor, product);
    }
    return product;
  }

  /** Adds X' times the factor to {@code sum}. */
  public void addTransposeTimes(Tile tile, double[] factor, double[] sum) {
    if (tile.isSparse()) {
      for (int row = 0; row < tile.rows(); row++) scatter(row, factor, sum);
    } else if (tile.width() > 0) {
      multiplier.addTransposeTimes(tile.width(), count, tile.rows(), reader.values(), factor, sum);
    }
  }

  private void gather(int row, double[] factor) {
    double[] x = reader.values();
    int[] columns = reader.columns();
    int end = reader.start(row + 1);
    if (count == 1) {
      double dot = 0;
      for (int at = reader.start(row); at < end; at++) dot += x[at] * factor[columns[at]];
      product[row] = dot;
      return;
    }
    for (int at = reader.start(row); at < end; at++) {
      addScaled(x[at], factor, columns[at] * count, product, row * count);
    }
  }

  private void scatter(int row, double[] factor, double[] sum) {
    double[] x = reader.values();
    int[] columns = reader.columns();
    int end = reader.start(row + 1);
    if (count == 1) {
      double by = factor[row];
      for (int at = reader.start(row); at < end; at++) sum[columns[at]] += x[at] * by;
      return;
    }
    for (int at = reader.start(row); at < end; at++) {
      addScaled(x[at], factor, row * count, sum, columns[at] * count);
    }
  }

  private void addScaled(double by, double[] from, int fromIndex, double[] to, int toIndex) {
    for (int j = 0; j < count; j++) to[toIndex + j] += by * from[fromIndex + j];
  }
}
