package io.lockstep.core.internal.block;

import io.lockstep.core.internal.block.RowKernels.Figure;
import java.util.Arrays;
import java.util.List;

/** The point of a distance or a cosine, as the kernels need it. {@code rows.cu} agrees. */
public final class QueryPoint {
  /** For a cosine they are scaled by a power of two, to about 1. */
  public final double[] cells;

  /** The sum of the cells' squares; NaN if that is not finite. */
  public final double squares;

  /**
   * For distances from sparse rows, a binary tree of norms. Node i joins nodes 2i and 2i + 1, and
   * the nodes from the width on are the cells.
   */
  public final double[] tree;

  public QueryPoint(Figure figure, double[] point, List<Segment> segments) {
    if (figure == Figure.DISTANCE || figure == Figure.COSINE) {
      checkWidth(segments, point.length);
    }
    int exponent = Math.getExponent(Arrays.stream(point).map(Math::abs).max().orElse(0));
    cells =
        figure == Figure.COSINE
            ? Arrays.stream(point).map(cell -> Math.scalb(cell, -exponent)).toArray()
            : point;
    double sum = Arrays.stream(cells).map(cell -> cell * cell).sum();
    squares = Double.isFinite(sum) ? sum : Double.NaN;
    boolean hasGaps =
        figure == Figure.DISTANCE && segments.stream().anyMatch(Segment.Sparse.class::isInstance);
    tree = new double[hasGaps ? point.length : 0];
    for (int i = tree.length - 1; i > 0; i--) tree[i] = join(node(2L * i), node(2L * i + 1));
  }

  static void checkWidth(List<Segment> segments, int width) {
    if (segments.stream().anyMatch(segment -> segment.width() != width)) {
      throw new IllegalArgumentException(
          "Every segment must have rows of width %d.".formatted(width));
    }
  }

  /** What to multiply numbers by if their squares add up to this: 1, unless digits were lost. */
  static double scaleFor(double squares) {
    return squares < 0x1p-900 ? 0x1p600 : squares > Double.MAX_VALUE ? 0x1p-600 : 1;
  }

  /** As {@link Math#hypot}, but quicker, and NaN wins over infinity. */
  static double join(double a, double b) {
    double scale = scaleFor(a * a + b * b);
    return Math.sqrt((a * scale) * (a * scale) + (b * scale) * (b * scale)) / scale;
  }

  /** The norm of the cells from one column up to another, in logarithmic time. */
  double norm(int from, int to) {
    double norm = 0;
    long width = cells.length;
    for (long low = width + from, high = width + to; low < high; low = (low + 1) / 2, high /= 2) {
      norm = join(norm, join(low % 2 == 1 ? node(low) : 0, high % 2 == 1 ? node(high - 1) : 0));
    }
    return norm;
  }

  private double node(long i) {
    return i < tree.length ? tree[(int) i] : cells[(int) (i - tree.length)];
  }
}
