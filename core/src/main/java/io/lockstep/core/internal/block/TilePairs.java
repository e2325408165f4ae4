package io.lockstep.core.internal.block;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToIntFunction;

/** Cuts the two operands of A'B at the same rows. */
public final class TilePairs {
  private TilePairs() {}

  /**
   * Each left tile, in order, with the right one of the same rows. A pair has at least one row, and
   * else no more than the function gives for either segment.
   */
  public static Map<Tile, Tile> cut(
      List<Segment> left, List<Segment> right, ToIntFunction<Segment> rowsPerTile) {
    if (rows(left) != rows(right)) {
      throw new IllegalArgumentException(
          "Cannot pair %d rows with %d.".formatted(rows(left), rows(right)));
    }
    Map<Tile, Tile> pairs = new LinkedHashMap<>();
    for (int i = 0, j = 0, leftRow = 0, rightRow = 0; i < left.size(); ) {
      Segment a = left.get(i);
      Segment b = right.get(j);
      int most = Math.max(1, Math.min(rowsPerTile.applyAsInt(a), rowsPerTile.applyAsInt(b)));
      int rows = Math.min(most, Math.min(a.rows() - leftRow, b.rows() - rightRow));
      pairs.put(new Tile(a, i, leftRow, rows), new Tile(b, j, rightRow, rows));
      leftRow = (leftRow + rows) % a.rows();
      rightRow = (rightRow + rows) % b.rows();
      i += leftRow == 0 ? 1 : 0;
      j += rightRow == 0 ? 1 : 0;
    }
    return pairs;
  }

  /** Zeros, one for each cell of the product. */
  public static double[] product(int leftWidth, int rightWidth) {
    if ((long) leftWidth * rightWidth > Integer.MAX_VALUE - 8) {
      throw new IllegalArgumentException(
          "A product of %d x %d cells does not fit in an array. Use fewer columns."
              .formatted(leftWidth, rightWidth));
    }
    return new double[leftWidth * rightWidth];
  }

  private static long rows(List<Segment> segments) {
    return segments.stream().mapToLong(Segment::rows).sum();
  }
}
