package io.lockstep.internal.resident;

import io.lockstep.core.LockstepException;
import java.io.Serializable;
import java.util.List;

/**
 * What the driver knows of a partition's rows, or of them all.
 *
 * @param checksum shows whether rows that were loaded again are the same
 * @param contents a sum over the rows, which shows whether they are the same in any order; 0 if
 *     their order cannot change
 */
public record Shape(long rows, int width, long checksum, long contents) implements Serializable {
  /** The shape of all partitions together, whose widths must agree. */
  static Shape of(List<Shape> parts, String column) {
    List<Integer> widths =
        parts.stream().filter(part -> part.rows > 0).map(Shape::width).distinct().toList();
    if (widths.size() > 1) {
      throw ragged(column, widths.get(0), widths.get(1));
    }
    return new Shape(
        parts.stream().mapToLong(Shape::rows).sum(),
        widths.isEmpty() ? 0 : widths.get(0),
        0,
        parts.stream().mapToLong(Shape::contents).sum());
  }

  static LockstepException ragged(String column, int width, int other) {
    return new LockstepException(
        "Column '%s' has vectors of unequal length: %d and %d. Pad them to one length, or filter by size."
            .formatted(column, width, other));
  }
}
