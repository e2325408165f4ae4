package io.lockstep.core.internal.learn;

import dev.ludovic.netlib.blas.BLAS;
import io.lockstep.core.internal.block.Multiplier;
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
  private final Screen screen;
  private final RowDistances distances;
  private final TileProducts products;
  private final TileReader reader;
  private final int[] clusters;
  private final double[] perRow;

  // Of the row that was placed last.
  private double scale;
  private double distance;

  HostClustering(
      Multiplier multiplier, Examples examples, List<Tile> tiles, Centers centers, Screen screen) {
    this.examples = examples;
    this.tiles = tiles;
    this.centers = centers;
    this.screen = screen;
    products = new TileProducts(multiplier, centers.count);
    reader = products.reader();
    distances = new RowDistances(reader, centers);
    clusters = new int[Tile.mostRows(tiles)];
    perRow = new double[clusters.length];
  }

  void assign(Region nearest, ClusterSums sums) {
    for (Tile tile : tiles) {
      double[] scores = score(tile, nearest);
      double[] weights = Elements.read(examples.partOf(examples.weights(), tile), perRow);
      for (int row = 0; row < tile.rows(); row++) {
        int cluster = place(tile, row, scores);
        sums.count(cluster, weights[row], distance, cluster != clusters[row]);
        addRow(tile, row, weights[row] * scale, sums.cells, cluster * centers.width);
        clusters[row] = cluster;
      }
      store(clusters, nearest, tile);
    }
  }

  void approach(int first, Region nearest, Region least) {
    for (Tile tile : tiles) {
      double[] scores = score(tile, nearest);
      double[] best = Elements.read(examples.partOf(least, tile), perRow);
      for (int row = 0; row < tile.rows(); row++) {
        int cluster = place(tile, row, scores);
        if (!(distance >= best[row])) {
          best[row] = distance;
          clusters[row] = first + cluster;
        }
      }
      store(clusters, nearest, tile);
      store(best, least, tile);
    }
  }

  private double[] score(Tile tile, Region nearest) {
    Elements.read(examples.partOf(nearest, tile), clusters);
    reader.read(tile);
    return products.times(tile, screen.model);
  }

  /** Returns a row's nearest centre, and notes its scale and its distance. */
  private int place(Tile tile, int row, double[] scores) {
    int count = centers.count;
    int first = row * count;
    int intercepts = centers.width * count;
    double[] model = screen.model;
    double by = distances.scale(row);
    // Most rows stay where they were. Starting there saves mispredicted branches.
    int before = clusters[row] >= 0 && clusters[row] < count ? clusters[row] : 0;
    int best = before;
    double least = scores[first + best] * by + model[intercepts + best];
    double second = Double.POSITIVE_INFINITY;
    for (int c = 0; c < count; c++) {
      double score = scores[first + c] * by + model[intercepts + c];
      if (score < second && c != before) {
        second = score < least ? least : score;
        best = score < least ? c : best;
        least = score < least ? score : least;
      }
    }
    double squares = distances.squares(tile, row, best, by);
    double reach = screen.reach(best, squares);
    double ceiling = screen.ceiling(best, least, squares, reach);
    scale = by;
    if (!screen.rulesOutAll(second, reach, ceiling)) {
      best = confirm(tile, row, scores, reach, ceiling);
      squares = distances.squares(tile, row, best, by);
    }
    distance = centers.cosine ? squares / 2 : squares;
    return best;
  }

  /** The nearest of the centres that the screen leaves, and the first of equals. */
  private int confirm(Tile tile, int row, double[] scores, double reach, double ceiling) {
    int count = centers.count;
    int best = 0;
    double least = Double.POSITIVE_INFINITY;
    for (int c = 0; c < count; c++) {
      double score = scores[row * count + c] * scale + screen.model[centers.width * count + c];
      if (!screen.rulesOut(c, score, reach, ceiling)) {
        double plain = distances.plain(tile, row, c);
        if (plain < least) {
          least = plain;
          best = c;
        }
      }
    }
    return best;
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
