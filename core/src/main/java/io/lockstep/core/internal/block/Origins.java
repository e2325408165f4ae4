package io.lockstep.core.internal.block;

import java.util.stream.IntStream;

/**
 * Points from which rows are measured. The columns in which each is not zero are listed, so that a
 * sparse row costs its own entries and those, and not the whole width.
 */
public final class Origins {
  public final int count;
  public final int width;

  /** Point after point. */
  public final double[] cells;

  /** Point p's columns ascend from {@code columns[starts[p]]}, up to the next point's. */
  public final int[] starts;

  public final int[] columns;

  public Origins(int count, double[] cells) {
    this.count = count;
    this.width = cells.length / count;
    this.cells = cells;
    int listed = 0;
    for (double cell : cells) listed += cell != 0 ? 1 : 0;
    starts = new int[count + 1];
    columns = new int[listed];
    for (int p = 0, at = 0; p < count; p++) {
      for (int j = 0; j < width; j++) {
        if (cells[p * width + j] != 0) {
          columns[at++] = j;
        }
      }
      starts[p + 1] = at;
    }
  }

  public static Origins of(double[] point) {
    return new Origins(1, point);
  }

  public boolean areZero() {
    return columns.length == 0;
  }

  /** The most entries that a sparse row gains when one of these points is taken off it. */
  public int mostColumns() {
    return IntStream.range(0, count).map(p -> starts[p + 1] - starts[p]).max().orElse(0);
  }
}
