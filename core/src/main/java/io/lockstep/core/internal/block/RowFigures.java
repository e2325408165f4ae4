package io.lockstep.core.internal.block;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.RowKernels.Figure;

/** One row at a time of the tile that a reader holds. Its values there are overwritten. */
final class RowFigures {
  /** A difference that is this share of its terms has lost under two digits. */
  private static final double TRUSTED = 0x1p-6;

  private final Tile tile;
  private final TileReader reader;
  private final double[] x;
  private final int[] columns;
  private int from;
  private int to;

  /** What {@link #squares} multiplied the row by. */
  private double scale;

  RowFigures(Tile tile, TileReader reader) {
    this.tile = tile;
    this.reader = reader;
    x = reader.read(tile);
    columns = reader.columns();
  }

  double measure(int row, Figure figure, QueryPoint point) {
    select(row);
    return switch (figure) {
      case SUM -> sum();
      case NORM -> Math.sqrt(squares()) / scale;
      case MIN, ARG_MIN -> extreme(-1, figure);
      case MAX, ARG_MAX -> extreme(1, figure);
      case DISTANCE -> tile.isSparse() ? sparseDistance(point) : distance(point.cells);
      case COSINE -> cosine(point);
    };
  }

  void normalize(int row) {
    select(row);
    double norm = Math.sqrt(squares());
    if (norm != 0) {
      for (int at = from; at < to; at++) x[at] /= norm;
    }
  }

  void multiply(int row, double factor) {
    select(row);
    multiply(factor);
  }

  private void select(int row) {
    from = reader.start(row);
    to = reader.start(row + 1);
  }

  private void multiply(double factor) {
    for (int at = from; at < to; at++) x[at] *= factor;
  }

  private double sum() {
    double sum = 0;
    for (int at = from; at < to; at++) sum += x[at];
    return sum;
  }

  /** The sum of the squares, once the row is multiplied by a {@link #scale} at which it is safe. */
  private double squares() {
    double squares = dot(x, from);
    scale = QueryPoint.scaleFor(squares);
    if (scale == 1) {
      return squares;
    }
    multiply(scale);
    return dot(x, from);
  }

  /** Four sums, so that no addition waits for the one before it. */
  private double dot(double[] y, int start) {
    double a = 0;
    double b = 0;
    double c = 0;
    double d = 0;
    int at = from;
    int other = start;
    for (; at < to - 3; at += 4, other += 4) {
      a += x[at] * y[other];
      b += x[at + 1] * y[other + 1];
      c += x[at + 2] * y[other + 2];
      d += x[at + 3] * y[other + 3];
    }
    for (; at < to; at++, other++) a += x[at] * y[other];
    return (a + b) + (c + d);
  }

  /** The cell that is greatest when multiplied by the sign, or its column. */
  private double extreme(double sign, Figure figure) {
    double best = Double.NEGATIVE_INFINITY;
    int bestAt = from;
    for (int at = from; at < to && !Double.isNaN(best); at++) {
      if (!(sign * x[at] <= best)) {
        best = sign * x[at];
        bestAt = at;
      }
    }
    boolean wantsColumn = figure.type() == DataType.INT64;
    if (to - from < tile.width() && best <= 0) {
      int leftOut = 0;
      while (from + leftOut < to && columns[from + leftOut] == leftOut) leftOut++;
      if (best < 0 || leftOut < columns[bestAt]) {
        return wantsColumn ? leftOut : 0;
      }
    }
    return wantsColumn ? (tile.isSparse() ? columns[bestAt] : bestAt - from) : sign * best;
  }

  private double distance(double[] y) {
    for (int at = from; at < to; at++) x[at] -= y[at - from];
    return Math.sqrt(squares()) / scale;
  }

  /**
   * The point's squares in the columns that the row leaves out are all of them less the others. If
   * that cancels digits, they are added up gap by gap.
   */
  private double sparseDistance(QueryPoint point) {
    double covered = 0;
    for (int at = from; at < to; at++) {
      double y = point.cells[columns[at]];
      x[at] -= y;
      covered += y * y;
    }
    double stored = squares();
    double all = stored / scale / scale + (point.squares - covered);
    if (all >= TRUSTED * point.squares && QueryPoint.scaleFor(all) == 1) {
      return Math.sqrt(all);
    }
    double distance = Math.sqrt(stored) / scale;
    for (int at = from; at <= to; at++) {
      int first = at == from ? 0 : columns[at - 1] + 1;
      distance = QueryPoint.join(distance, point.norm(first, at < to ? columns[at] : tile.width()));
    }
    return distance;
  }

  private double cosine(QueryPoint point) {
    double norms = Math.sqrt(squares()) * Math.sqrt(point.squares);
    if (!tile.isSparse()) {
      return dot(point.cells, 0) / norms;
    }
    double dot = 0;
    for (int at = from; at < to; at++) dot += x[at] * point.cells[columns[at]];
    return dot / norms;
  }
}
