package io.lockstep.internal.matrix;

import io.lockstep.barrier.internal.executor.Holding;
import io.lockstep.core.internal.block.Segment;
import java.util.Collection;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Consecutive rows on one rank.
 *
 * @param ids on the host, and none if the matrix has no id column. Each id is packed into words,
 *     which are the values of a sparse row, so that ids are stored and moved as rows are
 * @param labels on the host: dense doubles, with a column for each of the matrix's labels
 */
record Rows(List<Segment> segments, List<Segment> ids, List<Segment> labels) implements Holding {
  /** The rows of several parts, which still own them. */
  static Rows join(Collection<Rows> parts) {
    return new Rows(
        parts.stream().flatMap(part -> part.segments.stream()).toList(),
        parts.stream().flatMap(part -> part.ids.stream()).toList(),
        parts.stream().flatMap(part -> part.labels.stream()).toList());
  }

  /** See {@link Segments#whileReading}. */
  <T> T whileReading(Supplier<T> work) {
    return all().whileReading(work);
  }

  @Override
  public void close() {
    all().close();
  }

  private Segments all() {
    return new Segments(Stream.of(segments, ids, labels).flatMap(List::stream).toList());
  }
}
