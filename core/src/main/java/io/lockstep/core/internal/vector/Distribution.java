package io.lockstep.core.internal.vector;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Which rank holds which elements.
 *
 * @param spans for each rank, its global indices in the order that it stores them, which is rising
 */
public record Distribution(Kind kind, long length, List<List<Span>> spans) implements Serializable {
  /** The layouts, under the names that users know. */
  public enum Kind {
    BLOCK,
    AS_LOADED,
    CYCLIC,
    REPLICATED
  }

  /** A layout that the length and the number of ranks determine. */
  public static Distribution of(Kind kind, long length, int ranks) {
    IntFunction<Span> span =
        switch (kind) {
          case BLOCK, AS_LOADED ->
              rank -> Span.between(start(length, ranks, rank), start(length, ranks, rank + 1));
          case CYCLIC -> rank -> new Span(rank, ranks, (length - rank + ranks - 1) / ranks);
          case REPLICATED -> rank -> Span.between(0, length);
        };
    return new Distribution(
        kind, length, IntStream.range(0, ranks).mapToObj(span).map(List::of).toList());
  }

  /** Parts end to end, of which part i has {@code counts[i]} elements on rank {@code owners[i]}. */
  public static Distribution asLoaded(long[] counts, int[] owners, int ranks) {
    List<List<Span>> spans = new ArrayList<>();
    for (int rank = 0; rank < ranks; rank++) spans.add(new ArrayList<>());
    long length = 0;
    for (int part = 0; part < counts.length; part++) {
      if (counts[part] > 0) {
        spans.get(owners[part]).add(new Span(length, 1, counts[part]));
      }
      length += counts[part];
    }
    return new Distribution(Kind.AS_LOADED, length, spans);
  }

  /** One part for each rank, in rank order. */
  public static Distribution inRankOrder(long[] counts) {
    return asLoaded(counts, IntStream.range(0, counts.length).toArray(), counts.length);
  }

  /** Where a rank's block starts in the block layout. The first blocks are the longer ones. */
  public static long start(long length, int ranks, int rank) {
    return length / ranks * rank + Math.min(rank, length % ranks);
  }

  /**
   * The same elements under new numbers, given each rank's former one, or -1 for a rank that holds
   * none.
   */
  public Distribution renumbered(List<Integer> formerRanks) {
    return new Distribution(
        Kind.AS_LOADED,
        length,
        formerRanks.stream().map(rank -> rank < 0 ? List.<Span>of() : spans.get(rank)).toList());
  }

  public long count(int rank) {
    return spans.get(rank).stream().mapToLong(Span::count).sum();
  }

  /** Every rank's count. */
  public long[] counts() {
    return IntStream.range(0, spans.size()).mapToLong(this::count).toArray();
  }

  public long globalIndex(int rank, long local) {
    long left = local;
    for (Span span : spans.get(rank)) {
      if (left >= 0 && left < span.count()) {
        return span.at(left);
      }
      left -= span.count();
    }
    throw new IndexOutOfBoundsException(
        "Local index %d is outside rank %d's block of %d elements."
            .formatted(local, rank, count(rank)));
  }
}
