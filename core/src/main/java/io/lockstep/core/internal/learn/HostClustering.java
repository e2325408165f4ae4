package io.lockstep.core.internal.learn;

import dev.ludovic.netlib.blas.BLAS;
import io.lockstep.core.internal.block.Tile;
import io.lockstep.core.internal.block.TileProducts;
import io.lockstep.core.internal.block.TileReader;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.Region;
import java.util.List;

/** One thread's share of a pass that finds each row's nearest centre. */
final class HostClustering {
  private final BLAS blas = BLAS.getInstance();
  private final Examples examples;
  private final List<Tile> tiles;
  private final Centers centers;
  private final TileProducts products;
  private final TileReader reader;
  private final int[] clusters;
  private final double[] perRow;
  private double[] gap = {};

  HostClustering(Examples examples, List<Tile> tiles, Centers centers) {
    this.examples = examples;
    this.tiles = tiles;
    this.centers = centers;
    products = new TileProducts(centers.count);
    reader = products.reader();
    clusters = new int[Tile.mostRows(tiles)];
    perRow = new double[clusters.length];
  }

  void assign(Region nearest, ClusterSums sums) {
    for (Tile tile : tiles) {
      double[] scores = score(tile, nearest);
      double[] weights = Elements.read(examples.partOf(examples.weights(), tile), perRow);
      for (int row = 0; row < tile.rows(); row++) {
        int cluster = least(scores, row);
        double scale = scale(row);
        sums.count(
            cluster, weights[row], distance(tile, row, cluster, scale), cluster != clusters[row]);
        addRow(tile, row, weights[row] * scale, sums.cells, cluster * centers.width);
        clusters[row] = cluster;
      }
      store(clusters, nearest, tile);
    }
  }

  void approach(int first, Region nearest, Region distances) {
    for (Tile tile : tiles) {
      double[] scores = score(tile, nearest);
      double[] best = Elements.read(examples.partOf(distances, tile), perRow);
      for (int row = 0; row < tile.rows(); row++) {
        int cluster = least(scores, row);
        double distance = distance(tile, row, cluster, scale(row));
        if (!(distance >= best[row])) {
          best[row] = distance;
          clusters[row] = first + cluster;
        }
      }
      store(clusters, nearest, tile);
      store(best, distances, tile);
    }
  }

  private double[] score(Tile tile, Region nearest) {
    Elements.read(examples.partOf(nearest, tile), clusters);
    reader.read(tile);
    return products.times(tile, centers.model);
  }

  private int least(double[] scores, int row) {
    int count = centers.count;
    int intercepts = centers.width * count;
    int best = 0;
    double least = Double.POSITIVE_INFINITY;
    for (int c = 0; c < count; c++) {
      double score = scores[row * count + c] + centers.model[intercepts + c];
      if (score < least) {
        least = score;
        best = c;
      }
    }
    return best;
  }

  /** For the cosine, rows count as if they had length 1. */
  private double scale(int row) {
    if (!centers.cosine) {
      return 1;
    }
    int start = reader.start(row);
    double[] x = reader.values();
    return 1 / Math.sqrt(blas.ddot(reader.start(row + 1) - start, x, start, 1, x, start, 1));
  }

  /** From the differences, which is exact where a score is not. NaN for the cosine of zeros. */
  private double distance(Tile tile, int row, int cluster, double scale) {
    int width = centers.width;
    double[] x = reader.values();
    double squares;
    if (tile.isSparse()) {
      double covered = 0;
      squares = 0 * scale;
      for (int at = reader.start(row), end = reader.start(row + 1); at < end; at++) {
        double cell = centers.cells[cluster * width + reader.columns()[at]];
        squares += (x[at] * scale - cell) * (x[at] * scale - cell);
        covered += cell * cell;
      }
      squares += Math.max(0, centers.norms[cluster] - covered);
    } else {
      if (gap.length < width) {
        gap = new double[width];
      }
      System.arraycopy(centers.cells, cluster * width, gap, 0, width);
      blas.daxpy(width, -scale, x, row * width, 1, gap, 0, 1);
      squares = blas.ddot(width, gap, 1, gap, 1);
    }
    return centers.cosine ? squares / 2 : squares;
  }

  private void addRow(Tile tile, int row, double by, double[] sums, int first) {
    double[] x = reader.values();
    if (!tile.isSparse()) {
      blas.daxpy(centers.width, by, x, row * centers.width, 1, sums, first, 1);
      return;
    }
    for (int at = reader.start(row), end = reader.start(row + 1); at < end; at++) {
      sums[first + reader.columns()[at]] += by * x[at];
    }
  }

  private void store(Object array, Region all, Tile tile) {
    Region.of(array).slice(0, tile.rows()).copyTo(examples.partOf(all, tile));
  }
}
