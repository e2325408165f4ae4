package io.lockstep.core.internal.learn;

import io.lockstep.core.internal.block.Multiplier;
import io.lockstep.core.internal.block.Origins;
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
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Passes on all of a rank's cores. All the work on a tile is done while it is in the cache. */
public final class HostTrainingKernels implements TrainingKernels {
  private final Cores cores;
  private final Supplier<Multiplier> multipliers;
  private final Examples examples;

  public HostTrainingKernels(Cores cores, Supplier<Multiplier> multipliers, Examples examples) {
    this.cores = cores;
    this.multipliers = multipliers;
    this.examples = examples;
  }

  @Override
  public double[] spread(Origins origins, @Nullable Region nearest) {
    double[] sums = new double[2 * origins.cells.length];
    pass(
        origins.mostColumns(),
        sums,
        (tiles, part) -> {
          Predicate<Tile> byEntry = tile -> tile.isSparse() || nearest != null;
          addSpread(tiles.stream().filter(byEntry).toList(), origins, nearest, part);
          addDenseSpread(tiles.stream().filter(byEntry.negate()).toList(), origins.cells, part);
        });
    return sums;
  }

  @Override
  public void gradient(
      Loss loss, Region labels, Origins origin, int count, double[] model, double[] sums) {
    Arrays.fill(sums, 0);
    int intercepts = examples.width() * count;
    pass(
        Math.max(count, origin.mostColumns()),
        sums,
        (tiles, part) -> {
          var products = new TileProducts(multipliers.get(), count);
          double[] label = new double[Tile.mostRows(tiles)];
          double[] weight = new double[label.length];
          for (Tile tile : tiles) {
            Elements.read(examples.partOf(labels, tile), label);
            readWeights(tile, weight);
            products.reader().read(tile);
            products.reader().subtract(tile, origin, row -> 0);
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
    var screen = new Screen(centers);
    pass(
        centers.count,
        sums.cells,
        (tiles, part) ->
            new HostClustering(multipliers.get(), examples, tiles, centers, screen)
                .assign(nearest, new ClusterSums(centers, part)));
    return sums;
  }

  @Override
  public void approach(Centers centers, int first, Region nearest, Region distances) {
    var screen = new Screen(centers);
    pass(
        centers.count,
        new double[0],
        (tiles, none) ->
            new HostClustering(multipliers.get(), examples, tiles, centers, screen)
                .approach(first, nearest, distances));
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

  private void addSpread(
      List<Tile> tiles, Origins origins, @Nullable Region nearest, double[] sums) {
    var reader = new TileReader();
    double[] weights = new double[Tile.mostRows(tiles)];
    int[] points = new int[weights.length];
    for (Tile tile : tiles) {
      reader.read(tile);
      readWeights(tile, weights);
      if (nearest != null) {
        Elements.read(examples.partOf(nearest, tile), points);
      }
      reader.subtract(tile, origins, row -> points[row]);
      double[] gaps = reader.values();
      for (int row = 0; row < tile.rows(); row++) {
        for (int start = reader.start(row), end = reader.start(row + 1), at = start;
            at < end;
            at++) {
          int cell =
              points[row] * origins.width + (tile.isSparse() ? reader.columns()[at] : at - start);
          sums[cell] += weights[row] * gaps[at];
          sums[origins.cells.length + cell] += weights[row] * gaps[at] * gaps[at];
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

    for (Tile tile : tiles) {
      reader.read(tile);
      readWeights(tile, weights);
      for (int row = 0; row < tile.rows(); row++) {
        reader.copyDense(row, x);
        addGaps(x, shift, weights[row], first, second);
      }
    }
    for (int c = 0; c < width; c++) {
      sums[c] += first[c];
      sums[width + c] += second[c];
    }
  }

  private static void addGaps(
      double[] x, double[] shift, double weight, double[] first, double[] second) {
    for (int c = 0; c < x.length; c++) x[c] -= shift[c];
    for (int c = 0; c < x.length; c++) first[c] += weight * x[c];
    for (int c = 0; c < x.length; c++) second[c] += weight * x[c] * x[c];
  }

  private void readWeights(Tile tile, double[] weights) {
    Elements.read(examples.partOf(examples.weights(), tile), weights);
  }
}
