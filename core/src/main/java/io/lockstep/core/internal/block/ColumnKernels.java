package io.lockstep.core.internal.block;

import java.util.List;

/** Column statistics where the segments are, accumulated in double. Thread-safe. */
public interface ColumnKernels {
  /** How much to compute. */
  enum Measure {
    /** Counts and sums only, which is the fastest. The other figures are undefined. */
    SUMS,
    /** Everything. A NaN spoils its column's sum, deviations, minimum and maximum. */
    ALL,
    /** Everything, with NaN as a cell that holds no value. For dense segments only. */
    ALL_BUT_NAN
  }

  /** The moments of segments of one type and width; there may be none. */
  ColumnMoments measure(List<Segment> segments, int width, Measure measure);
}
