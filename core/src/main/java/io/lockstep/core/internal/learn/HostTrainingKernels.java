package io.lockstep.core.internal.learn;

import io.lockstep.core.internal.block.Tile;
import io.lockstep.core.internal.block.TileProducts;
import io.lockstep.core.internal.block.TileReader;
import io.lockstep.core.internal.block.TileSums;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.util.Cores;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;

/** Passes on all of a rank's cores. All the work on a tile is done while it is in the cache. */
public final class HostTrainingKernels implements TrainingKernels {
  private final Cores cores;
  private final Examples examples;

  public HostTrainingKernels(Cores cores, Examples examples) {
    this.cores = cores;
    this.examples = examples;
  }

  @Override
  public double[] spread(double[] shift) {
    double[] sums = new double[SPREAD_FIGURES * shift.length];
    pass(
        1,
        sums,
        (tiles, part) -> {
          addSparseSpread(tiles.stream().filter(Tile::isSparse).toList(), shift, part);
          addDenseSpread(tiles.stream().filter(tile -> !tile.isSparse()).toList(), shift, part);
        });
    return sums;
  }

  @Override
  public void gradient(Loss loss, Region labels, int count, double[] model, double[] sums) {
    Arrays.fill(sums, 0);
    int intercepts = examples.width() * count;
    pass(
        count,
        sums,
        (tiles, part) -> {
          var products = new TileProducts(count);
          double[] label = new double[Tile.mostRows(tiles)];
          double[] weight = new double[label.length];
          for (Tile tile : tiles) {
            Elements.read(examples.partOf(labels, tile), label);
            readWeights(tile, weight);
            products.reader().read(tile);
            double[] scores = products.times(tile, model);
            part[intercepts + count] +=
                differentiate(loss, tile.rows(), count, scores, label, weight, model, part);
            products.addTransposeTimes(tile, scores, part);
          }
        });
  }

  @Override
  public ClusterSums assign(Centers centers, Region nearest) {
    var sums = new ClusterSums(centers);
    pass(
        centers.count,
        sums.cells,
        (tiles, part) ->
            new HostClustering(examples, tiles, centers)
                .assign(nearest, new ClusterSums(centers, part)));
    return sums;
  }

  @Override
  public void approach(Centers centers, int first, Region nearest, Region distances) {
    pass(
        centers.count,
        new double[0],
        (tiles, none) ->
            new HostClustering(examples, tiles, centers).approach(first, nearest, distances));
  }

  @Override
  public void close() {}

  private void pass(int count, double[] sums, BiConsumer<List<Tile>, double[]> work) {
    TileSums.add(cores, Tile.cached(examples.segments(), count), sums, work);
  }

  /** Returns a tile's loss, and adds to the gradient of the intercepts. */
  private double differentiate(
      Loss loss,
      int rows,
      int count,
      double[] scores,
      double[] labels,
      double[] weights,
      double[] model,
      double[] sums) {
    int intercepts = examples.width() * count;
    double total = 0;
    for (int row = 0, at = 0; row < rows; row++, at += count) {
      for (int c = 0; c < count; c++) scores[at + c] += model[intercepts + c];
      total += loss.differentiate(scores, at, count, labels[row], weights[row]);
      for (int c = 0; c < count; c++) sums[intercepts + c] += scores[at + c];
    }
    return total;
  }

  private void addSparseSpread(List<Tile> tiles, double[] shift, double[] sums) {
    var reader = new TileReader();
    double[] weights = new double[Tile.mostRows(tiles)];
    for (Tile tile : tiles) {
      double[] x = reader.read(tile);
      int[] columns = reader.columns();
      readWeights(tile, weights);
      for (int row = 0; row < tile.rows(); row++) {
        double weight = weights[row];
        for (int at = reader.start(row), end = reader.start(row + 1); at < end; at++) {
          double gap = x[at] - shift[columns[at]];
          addFigures(
              sums, columns[at], weight * gap, weight * gap * gap, weight, Math.signum(weight));
        }
      }
    }
  }

  private void addDenseSpread(List<Tile> tiles, double[] shift, double[] sums) {
    int width = tiles.isEmpty() ? 0 : shift.length;
    var reader = new TileReader();
    double[] weights = new double[Tile.mostRows(tiles)];
    double[] x = new double[width];
    double[] first = new double[width];
    double[] second = new double[width];
    double total = 0;
    double positive = 0;
    for (Tile tile : tiles) {
      reader.read(tile);
      readWeights(tile, weights);
      for (int row = 0; row < tile.rows(); row++) {
        reader.copyDense(row, x);
        addGaps(x, shift, weights[row], first, second);
        total += weights[row];
        positive += Math.signum(weights[row]);
      }
    }
    for (int c = 0; c < width; c++) addFigures(sums, c, first[c], second[c], total, positive);
  }

  private static void addGaps(
      double[] x, double[] shift, double weight, double[] first, double[] second) {
    for (int c = 0; c < x.length; c++) x[c] -= shift[c];
    for (int c = 0; c < x.length; c++) first[c] += weight * x[c];
    for (int c = 0; c < x.length; c++) second[c] += weight * x[c] * x[c];
  }

  private static void addFigures(
      double[] sums, int column, double first, double second, double weight, double positive) {
    int at = SPREAD_FIGURES * column;
    sums[at] += first;
    sums[at + 1] += second;
    sums[at + 2] += weight;
    sums[at + 3] += positive;
  }

  private void readWeights(Tile tile, double[] weights) {
    Elements.read(examples.partOf(examples.weights(), tile), weights);
  }
}
