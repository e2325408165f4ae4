package io.lockstep.core.internal.block;

import dev.ludovic.netlib.blas.BLAS;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.util.Cores;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;

/**
 * Products on all of a rank's cores. BLAS takes Java arrays, so rows go through the cache a tile at
 * a time. BLAS stores column after column: to it, a tile is the transpose, width x rows.
 */
public final class HostMatrixKernels implements MatrixKernels {
  /** Fewer tiles than this are done sooner than another thread would wake. */
  private static final int GRAIN = 4;

  private final Cores cores;
  private final BLAS blas = BLAS.getInstance();

  public HostMatrixKernels(Cores cores) {
    this.cores = cores;
  }

  @Override
  public void times(List<Segment> segments, Region factor, int count, List<Region> products) {
    double[] columns = Elements.read(factor, new double[Math.toIntExact(factor.length())]);
    split(
        Tile.cached(segments, count),
        GRAIN,
        tiles -> {
          var reader = new TileReader();
          double[] product = new double[mostRows(tiles) * count];
          for (Tile tile : tiles) {
            Region target = tile.partOf(products.get(tile.index()), count);
            Arrays.fill(product, 0, (int) target.length(), 0);
            multiply(tile, reader, columns, count, product);
            Region.of(product).slice(0, target.length()).copyTo(target);
          }
          return true;
        });
  }

  @Override
  public void transposeTimes(List<Segment> segments, List<Region> weights, Region sum) {
    int width = (int) sum.length();
    List<Tile> all = Tile.cached(segments, 1);
    List<double[]> parts =
        split(
            all,
            grainFor(all, width),
            tiles -> {
              var reader = new TileReader();
              double[] part = new double[width];
              double[] weight = new double[mostRows(tiles)];
              for (Tile tile : tiles) {
                Elements.read(tile.partOf(weights.get(tile.index()), 1), weight);
                addRows(tile, reader, weight, part);
              }
              return part;
            });
    Region.of(total(parts)).copyTo(sum);
  }

  @Override
  public double[] gram(List<Segment> segments, double[] shift) {
    List<Tile> all = Tile.cut(segments, segment -> HostGram.tileRows(shift.length));
    return total(
        split(
            all,
            grainFor(all, (long) shift.length * shift.length),
            tiles -> new HostGram(blas, shift).of(tiles)));
  }

  private void multiply(Tile tile, TileReader reader, double[] factor, int count, double[] out) {
    int width = tile.width();
    if (width == 0 || count == 0) {
      return;
    }
    double[] x = reader.read(tile);
    if (tile.isSparse()) {
      int[] columns = reader.columns();
      for (int j = 0; j < count; j++) {
        for (int row = 0; row < tile.rows(); row++) {
          double dot = 0;
          for (int at = reader.start(row), end = reader.start(row + 1); at < end; at++) {
            dot += x[at] * factor[j * width + columns[at]];
          }
          out[row * count + j] = dot;
        }
      }
    } else if (count == 1) {
      blas.dgemv("T", width, tile.rows(), 1, x, width, factor, 1, 1, out, 1);
    } else {
      blas.dgemm("T", "N", count, tile.rows(), width, 1, factor, width, x, width, 1, out, count);
    }
  }

  private void addRows(Tile tile, TileReader reader, double[] weight, double[] sum) {
    double[] x = reader.read(tile);
    if (tile.isSparse()) {
      int[] columns = reader.columns();
      for (int row = 0; row < tile.rows(); row++) {
        for (int at = reader.start(row), end = reader.start(row + 1); at < end; at++) {
          sum[columns[at]] += x[at] * weight[row];
        }
      }
    } else if (sum.length > 0) {
      blas.dgemv("N", sum.length, tile.rows(), 1, x, sum.length, weight, 1, 1, sum, 1);
    }
  }

  private <T> List<T> split(List<Tile> tiles, long grain, Function<List<Tile>, T> work) {
    return cores.split(
        tiles.size(), grain, (from, to) -> work.apply(tiles.subList((int) from, (int) to)));
  }

  /** Each thread has a result of its own. Together they stay within an eighth of the heap. */
  private static long grainFor(List<Tile> tiles, long resultCells) {
    long fitting = Runtime.getRuntime().maxMemory() / 8 / Math.max(1, resultCells * Double.BYTES);
    return Math.max(GRAIN, tiles.size() / Math.max(1, fitting));
  }

  private static int mostRows(List<Tile> tiles) {
    return tiles.stream().mapToInt(Tile::rows).max().orElse(0);
  }

  private static double[] total(List<double[]> parts) {
    double[] total = parts.get(0);
    for (double[] part : parts.subList(1, parts.size())) {
      for (int i = 0; i < total.length; i++) total[i] += part[i];
    }
    return total;
  }
}
