package io.lockstep.core.internal.util;

import java.time.Duration;

/** A moment, {@code length} after its creation, at which a wait gives up. */
public record Deadline(long startNanos, Duration length) {
  public static Deadline after(Duration length) {
    return new Deadline(System.nanoTime(), length);
  }

  public boolean hasPassed() {
    return remaining().isNegative();
  }

  public Duration remaining() {
    return length.minusNanos(System.nanoTime() - startNanos);
  }

  /** The length as a user would set it: {@code 30s} or {@code 250ms}. */
  @Override
  public String toString() {
    long millis = length.toMillis();
    return millis % 1000 == 0 ? millis / 1000 + "s" : millis + "ms";
  }
}
