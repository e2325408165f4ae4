package io.lockstep.core.internal.vector;

import java.io.Serializable;

/** The global indices {@code first}, {@code first + stride} and so on, {@code count} of them. */
public record Span(long first, int stride, long count) implements Serializable {
  /** From {@code from} up to {@code to}; empty if that is no further. */
  public static Span between(long from, long to) {
    return new Span(from, 1, Math.max(0, to - from));
  }

  public long at(long position) {
    return first + position * stride;
  }

  /** The indices in both, one of which must have a stride of 1. */
  Span intersect(Span other) {
    if (other.stride != 1) {
      return other.intersect(this);
    }
    long from = before(other.first);
    return new Span(at(from), stride, before(other.first + other.count) - from);
  }

  private long before(long index) {
    return Math.min(count, Math.max(0, index - first + stride - 1) / stride);
  }
}
