package io.lockstep.core.internal.vector;

import io.lockstep.core.internal.memory.ManagedBuffer;
import io.lockstep.core.internal.memory.Region;

/**
 * One rank's elements of a vector, side by side.
 *
 * @param values closing the block closes this, which frees nothing if it is a view
 */
public record Block(Distribution distribution, ManagedBuffer values) implements AutoCloseable {
  public Region region() {
    return values.region();
  }

  /** The same elements, for someone who must not free them. */
  public Block view() {
    return new Block(distribution, ManagedBuffer.viewing(values.allocation(), region()));
  }

  @Override
  public void close() {
    if (values.isOwner()) {
      values.allocation().release();
    }
  }
}
