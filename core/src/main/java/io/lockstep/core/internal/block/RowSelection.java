package io.lockstep.core.internal.block;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.Region;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * The rows that a filter keeps of one segment, and their new segment, whose cells and columns are
 * yet to be copied.
 */
public final class RowSelection {
  public final Segment source;
  public final Segment target;

  /** The source's row for each of the target's. */
  public final int[] rows;

  /** The source's row starts, if it is sparse. */
  private final int[] starts;

  private RowSelection(Segment source, int[] rows, SegmentMover into) {
    this.source = source;
    this.rows = rows;
    DataType type = source.values().region().type();
    if (source instanceof Segment.Sparse sparse) {
      starts = Elements.read(sparse.rowStarts().region(), new int[source.rows() + 1]);
      int[] kept = new int[rows.length + 1];
      for (int i = 0; i < rows.length; i++) {
        kept[i + 1] = kept[i] + (starts[rows[i] + 1] - starts[rows[i]]);
      }
      target = into.blankSparse(type, source.width(), Region.of(kept), kept[rows.length]);
    } else {
      starts = new int[0];
      target = into.blank(type, rows.length, source.width());
    }
  }

  /** None if the mask is all zeros. */
  public static Optional<RowSelection> of(Segment source, Region mask, SegmentMover into) {
    int[] keeps = Elements.read(mask.slice(0, source.rows()), new int[source.rows()]);
    int[] rows = IntStream.range(0, keeps.length).filter(row -> keeps[row] != 0).toArray();
    return rows.length == 0 ? Optional.empty() : Optional.of(new RowSelection(source, rows, into));
  }

  /** Copies each run of consecutive rows at once, which suits the host. */
  void copyRuns() {
    long filled = 0;
    for (int i = 0, next = 1; i < rows.length; i = next++) {
      while (next < rows.length && rows[next] == rows[next - 1] + 1) next++;
      long first = start(rows[i]);
      long count = start(rows[next - 1] + 1) - first;
      copy(source.values(), first, target.values(), filled, count);
      if (source instanceof Segment.Sparse from && target instanceof Segment.Sparse to) {
        copy(from.columns(), first, to.columns(), filled, count);
      }
      filled += count;
    }
  }

  private long start(int row) {
    return starts.length > 0 ? starts[row] : (long) row * source.width();
  }

  private static void copy(Allocation from, long first, Allocation to, long at, long count) {
    from.region().slice(first, count).copyTo(to.region().slice(at, count));
  }
}
