package io.lockstep.core.internal.block;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.Region;
import java.util.List;

/**
 * Work on each row where the segments are, computed in double. The segments are of one type and
 * width, and there may be none. New segments come from the mover, which frees them if a call
 * throws.
 *
 * <p>The cells that a sparse row leaves out are zeros. In {@link #scale}, {@link #normalize} and
 * {@link #transposeTimes} they stay zeros, even if their factor is infinite or NaN.
 */
public interface RowKernels {
  /**
   * An extreme is a row's first NaN, or else the first of its least or greatest cells, where 0.0
   * and -0.0 tie. Norms, distances and cosines are right even if squares overflow or underflow. The
   * cosine of zeros is NaN. Rows of no cells have only a sum and a norm.
   */
  enum Figure {
    SUM,
    NORM,
    MIN,
    MAX,
    ARG_MIN,
    ARG_MAX,
    DISTANCE,
    COSINE;

    /** The type of the results. */
    public DataType type() {
      return this == ARG_MIN || this == ARG_MAX ? DataType.INT64 : DataType.FLOAT64;
    }
  }

  /**
   * One result for each row.
   *
   * @param point empty, except for a distance or a cosine
   * @param results one region of the figure's type for each segment, beside the segments
   */
  void measure(List<Segment> segments, Figure figure, double[] point, List<Region> results);

  /**
   * A segment like each given one, with every row multiplied by its factor.
   *
   * @param factors one {@code FLOAT64} region for each segment, on the host or beside the segments
   */
  List<Segment> scale(List<Segment> segments, List<Region> factors, SegmentMover into);

  /** A segment like each given one, with every row divided by its norm. Zeros stay zeros. */
  List<Segment> normalize(List<Segment> segments, SegmentMover into);

  /**
   * A dense segment for each given one, of {@code (cell - shift[j]) / divisors[j]} rounded once to
   * the segments' type.
   */
  List<Segment> center(
      List<Segment> segments, double[] shift, double[] divisors, SegmentMover into);

  /**
   * The rows whose mask is not zero, in segments of which none is empty. On the host the cells may
   * be of any type.
   *
   * @param masks one {@code INT32} region for each segment, on the host or beside the segments
   */
  List<Segment> filter(List<Segment> segments, List<Region> masks, SegmentMover into);

  /**
   * A'B, with cell (i, j) at {@code i * rightWidth + j}. Both have the same rows, but each has its
   * own type, and its own cut into segments.
   */
  double[] transposeTimes(List<Segment> left, int leftWidth, List<Segment> right, int rightWidth);
}
