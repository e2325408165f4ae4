package io.lockstep.internal.tools.bench.collectives;

import io.lockstep.core.Communicator;
import io.lockstep.core.ReduceOp;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntToLongFunction;

/** Times calls in batches that are long enough for the clock, and short enough for a median. */
final class Batches {
  private static final long BATCH_BYTES = 64 << 20;
  private static final int MOST_CALLS = 1000;

  private Batches() {}

  static int callsFor(long bytes) {
    return (int) Math.max(1, Math.min(MOST_CALLS, BATCH_BYTES / bytes));
  }

  /** A batch of this call: it takes the number of calls, and returns their nanoseconds. */
  static IntToLongFunction of(Runnable call) {
    return calls -> {
      long start = System.nanoTime();
      for (int i = 0; i < calls; i++) {
        call.run();
      }
      return System.nanoTime() - start;
    };
  }

  /** Milliseconds per call on the slowest rank. */
  static double time(Communicator comm, int calls, IntToLongFunction batch) {
    comm.barrier();
    long[] nanos = {batch.applyAsLong(calls)};
    comm.allReduce(nanos, ReduceOp.MAX);
    return nanos[0] / 1e6 / calls;
  }

  /** Runs the ways in turn, {@code batches} times to warm up and as often again on the clock. */
  static Samples alternate(
      Communicator comm, int batches, int calls, Map<String, IntToLongFunction> ways) {
    var samples = new Samples();
    for (int batch = -batches; batch < batches; batch++) {
      // Sorted, because a map's own order may differ from rank to rank.
      for (var way : new TreeMap<>(ways).entrySet()) {
        double millis = time(comm, calls, way.getValue());
        if (batch >= 0) {
          samples.add(way.getKey(), millis);
        }
      }
    }
    return samples;
  }
}
