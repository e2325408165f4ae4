package io.lockstep.core.internal.learn;

import dev.ludovic.netlib.blas.BLAS;
import io.lockstep.core.internal.block.Origins;
import io.lockstep.core.internal.block.Tile;
import io.lockstep.core.internal.block.TileReader;

/** Distances from centres to the rows that a reader holds. {@code training.cu} agrees. */
final class RowDistances {
  /** Below this, one less the cosine has lost six digits, and is taken from the differences. */
  static final double NEARLY_PARALLEL = 0x1p-20;

  private final BLAS blas = BLAS.getInstance();
  private final TileReader reader;
  private final Centers centers;
  private final int width;
  private double[] gap = {};

  RowDistances(TileReader reader, Centers centers) {
    this.reader = reader;
    this.centers = centers;
    width = centers.width;
  }

  /** For the cosine, rows count as if they had length 1. */
  double scale(int row) {
    if (!centers.cosine) {
      return 1;
    }
    int start = reader.start(row);
    double[] x = reader.values();
    return 1 / Math.sqrt(blas.ddot(reader.start(row + 1) - start, x, start, 1, x, start, 1));
  }

  /**
   * The sum of the squared differences between a scaled row and a centre, added in the quickest
   * order. NaN for the cosine of zeros.
   */
  double squares(Tile tile, int row, int cluster, double scale) {
    if (tile.isSparse()) {
      return sparseSquares(tile, row, cluster, scale);
    }
    if (gap.length < width) {
      gap = new double[width];
    }
    System.arraycopy(centers.cells, cluster * width, gap, 0, width);
    blas.daxpy(width, -scale, reader.values(), row * width, 1, gap, 0, 1);
    return blas.ddot(width, gap, 1, gap, 1);
  }

  /**
   * The distance that settles near ties: added in column order with no fused operation, so that it
   * has the same bits for a dense and a sparse row, and on every device.
   */
  double plain(Tile tile, int row, int cluster) {
    if (!centers.cosine) {
      return plainSquares(tile, row, cluster, 1);
    }
    double[] x = reader.values();
    double dot = 0;
    double norm = 0;
    for (int start = reader.start(row), at = start; at < reader.start(row + 1); at++) {
      int column = tile.isSparse() ? reader.columns()[at] : at - start;
      dot += x[at] * centers.cells[cluster * width + column];
      norm += x[at] * x[at];
    }
    double length = Math.sqrt(norm);
    double distance = 1 - dot / (length * Math.sqrt(centers.norm(cluster)));
    return distance < NEARLY_PARALLEL ? plainSquares(tile, row, cluster, 1 / length) / 2 : distance;
  }

  /** See {@link Centers#norms}. */
  private double sparseSquares(Tile tile, int row, int cluster, double scale) {
    double[] x = reader.values();
    int own = Centers.FIGURES * cluster;
    double grid = centers.norms[own + Centers.GRID];
    double highs = 0;
    double lows = 0;
    double squares = 0;
    for (int at = reader.start(row), end = reader.start(row + 1); at < end; at++) {
      double cell = centers.cells[cluster * width + reader.columns()[at]];
      squares += (x[at] * scale - cell) * (x[at] * scale - cell);
      double high = (cell * cell + grid) - grid;
      highs += high;
      lows += cell * cell - high;
    }
    squares +=
        (centers.norms[own + Centers.HIGH] - highs) + (centers.norms[own + Centers.LOW] - lows);
    boolean trusted = squares >= centers.norms[own + Centers.FLOOR];
    return 0 * scale + (trusted ? squares : plainSquares(tile, row, cluster, scale));
  }

  /** A sparse row skips the columns where the centre is zero too, since those add nothing. */
  private double plainSquares(Tile tile, int row, int cluster, double scale) {
    double[] x = reader.values();
    int at = reader.start(row);
    double squares = 0;
    if (!tile.isSparse()) {
      for (int j = 0; j < width; j++) {
        double difference = x[at + j] * scale - centers.cells[cluster * width + j];
        squares += difference * difference;
      }
      return squares;
    }
    Origins listed = centers.origins;
    int end = reader.start(row + 1);
    for (int next = listed.starts[cluster], last = listed.starts[cluster + 1];
        at < end || next < last; ) {
      int own = at < end ? reader.columns()[at] : width;
      int other = next < last ? listed.columns[next] : width;
      double difference = own <= other ? x[at++] * scale : 0;
      if (other <= own) {
        difference -= centers.cells[cluster * width + other];
        next++;
      }
      squares += difference * difference;
    }
    return squares;
  }
}
