package io.lockstep.core.internal.memory;

import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A fixed amount of working space, allocated at its first use. Not thread-safe. */
public final class Scratch implements Supplier<Region>, AutoCloseable {
  private final RankMemory memory;
  private final Placement placement;
  private final String name;
  private final long bytes;
  private @Nullable Allocation allocation;

  public Scratch(RankMemory memory, Placement placement, String name, long bytes) {
    this.memory = memory;
    this.placement = placement;
    this.name = name;
    this.bytes = bytes;
  }

  /** The space, as bytes. */
  @Override
  public Region get() {
    if (allocation == null) {
      allocation = memory.pool(placement).allocate(name, "the communicator", DataType.INT8, bytes);
    }
    return allocation.region();
  }

  @Override
  public void close() {
    if (allocation != null) {
      allocation.release();
      allocation = null;
    }
  }
}
