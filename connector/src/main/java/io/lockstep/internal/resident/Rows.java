package io.lockstep.internal.resident;

import io.lockstep.core.internal.memory.Allocation;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** Consecutive rows on one rank. */
public final class Rows extends Piece {
  public final Segments values;

  /**
   * On the host, and none if the rows have no ids. A matrix packs each id into words, which are the
   * values of a sparse row, so that ids are stored and moved as rows are.
   */
  public final Segments ids;

  /** On the host: dense doubles, with a column for each label. */
  public final Segments labels;

  public Rows(Segments values, Segments ids, Segments labels) {
    this.values = values;
    this.ids = ids;
    this.labels = labels;
  }

  /** The rows of all of a share's pieces, which still own them. */
  public static Rows of(Share share) {
    return join(share.pieces(Rows.class));
  }

  static Rows join(List<Rows> parts) {
    Function<Function<Rows, Segments>, Segments> joined =
        column ->
            new Segments(
                parts.stream().flatMap(part -> column.apply(part).list().stream()).toList());
    return new Rows(
        joined.apply(part -> part.values),
        joined.apply(part -> part.ids),
        joined.apply(part -> part.labels));
  }

  @Override
  protected List<Allocation> allocations() {
    return Stream.of(values, ids, labels).flatMap(column -> column.allocations().stream()).toList();
  }
}
