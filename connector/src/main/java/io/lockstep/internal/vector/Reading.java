package io.lockstep.internal.vector;

import io.lockstep.barrier.internal.executor.Holding;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.vector.Block;
import java.util.ArrayList;
import java.util.List;

/**
 * Puts off the freeing of the driver's blocks while a rank works on them. The driver's pins are not
 * enough: it leaves a cancelled stage, and may close the vector, before every kernel has ended.
 */
record Reading(List<Allocation.Use> uses) implements Holding {
  static Reading of(List<Block> blocks) {
    var reading = new Reading(new ArrayList<>());
    try {
      blocks.forEach(
          block -> reading.uses.add(block.values().allocation().use("a vector operation")));
      return reading;
    } catch (RuntimeException closedAlready) {
      reading.close();
      throw closedAlready;
    }
  }

  @Override
  public void close() {
    uses.forEach(Allocation.Use::close);
  }
}
