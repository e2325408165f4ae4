package io.lockstep.internal.matrix;

import io.lockstep.barrier.internal.executor.Holding;
import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.memory.Allocation;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Consecutive segments, such as those of one source partition. */
record Segments(List<Segment> list) implements Holding {
  /**
   * Runs work that reads the segments. If their owner closes meanwhile, they are freed after it.
   */
  <T> T whileReading(Supplier<T> work) {
    List<Allocation.Use> uses = new ArrayList<>();
    try {
      list.forEach(
          segment ->
              segment.allocations().forEach(allocation -> uses.add(allocation.use("a reduction"))));
      return work.get();
    } finally {
      uses.forEach(Allocation.Use::close);
    }
  }

  @Override
  public void close() {
    list.forEach(Segment::close);
  }
}
