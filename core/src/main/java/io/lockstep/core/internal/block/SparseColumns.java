package io.lockstep.core.internal.block;

import io.lockstep.core.internal.block.ColumnKernels.Measure;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.Region;
import java.util.Arrays;
import java.util.List;

/** Column statistics of sparse segments on the host, in time that follows the stored entries. */
final class SparseColumns {
  private static final int TILE = 2048;

  private interface EntryAction {
    void accept(int column, double value);
  }

  private SparseColumns() {}

  /** The moments of those of the segments that are sparse. */
  static ColumnMoments measure(List<Segment> segments, int width, Measure measure) {
    List<Segment.Sparse> sparse =
        segments.stream()
            .filter(Segment.Sparse.class::isInstance)
            .map(Segment.Sparse.class::cast)
            .toList();
    var stored = new ColumnMoments(width);
    boolean spreads = measure != Measure.SUMS;
    forEachEntry(
        sparse,
        (c, x) -> {
          stored.count[c]++;
          stored.sum[c] += x;
          if (spreads) {
            stored.min[c] = Math.min(stored.min[c], x);
            stored.max[c] = Math.max(stored.max[c], x);
          }
        });
    if (spreads) {
      double[] centres = new double[width];
      Arrays.setAll(centres, stored::centre);
      forEachEntry(
          sparse,
          (c, x) -> {
            double gap = x - centres[c];
            stored.rise[c] += gap;
            stored.deviations[c] += gap * gap;
          });
      stored.settle();
    }
    return stored.addImplicitZeros(sparse.stream().mapToLong(Segment::rows).sum());
  }

  private static void forEachEntry(List<Segment.Sparse> segments, EntryAction action) {
    var reader = new TileReader();
    int[] columns = new int[TILE];
    for (Segment.Sparse segment : segments) {
      Region all = segment.values().region();
      for (long at = 0; at < all.length(); at += TILE) {
        Region piece = all.piece(at, TILE);
        double[] values = reader.widen(piece);
        Elements.read(segment.columns().region().piece(at, TILE), columns);
        for (int i = 0; i < piece.length(); i++) {
          action.accept(columns[i], values[i]);
        }
      }
    }
  }
}
