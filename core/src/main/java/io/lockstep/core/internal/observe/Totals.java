package io.lockstep.core.internal.observe;

import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.LongAdder;

/** How much work of each kind has ended, and how long it took. Thread-safe. */
public final class Totals {
  private record Total(LongAdder count, LongAdder nanos) {}

  private final Map<TraceSpan.Kind, Total> totals = new EnumMap<>(TraceSpan.Kind.class);

  public Totals() {
    for (TraceSpan.Kind kind : TraceSpan.Kind.values()) {
      totals.put(kind, new Total(new LongAdder(), new LongAdder()));
    }
  }

  public long count(TraceSpan.Kind kind) {
    return of(kind).count().sum();
  }

  public long nanos(TraceSpan.Kind kind) {
    return of(kind).nanos().sum();
  }

  void add(TraceSpan.Kind kind, long nanos) {
    Total total = of(kind);
    total.count().increment();
    total.nanos().add(nanos);
  }

  private Total of(TraceSpan.Kind kind) {
    return Objects.requireNonNull(totals.get(kind));
  }
}
