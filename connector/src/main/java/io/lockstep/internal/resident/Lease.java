package io.lockstep.internal.resident;

import io.lockstep.barrier.internal.executor.Holding;
import io.lockstep.core.internal.memory.Allocation;
import java.util.ArrayList;
import java.util.List;

/**
 * Puts off the freeing of memory while a rank works on it. The driver's pins are not enough: it
 * leaves a cancelled stage, and may close the data, before every kernel has ended.
 */
public record Lease(List<Allocation.Use> uses) implements Holding {
  public static Lease of(List<Allocation> allocations) {
    var lease = new Lease(new ArrayList<>());
    try {
      allocations.forEach(allocation -> lease.uses.add(allocation.use("an operation")));
      return lease;
    } catch (RuntimeException closedAlready) {
      lease.close();
      throw closedAlready;
    }
  }

  @Override
  public void close() {
    uses.forEach(Allocation.Use::close);
  }
}
