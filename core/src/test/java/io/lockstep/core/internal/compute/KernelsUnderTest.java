package io.lockstep.core.internal.compute;

import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.Region;

/** What each part of {@link KernelsContract} gets from an implementation. */
public interface KernelsUnderTest {
  /** The same pool for a whole test, after which everything in it is freed. */
  Kernels kernels();

  default MemoryPool pool() {
    return kernels().pool();
  }

  /** A copy of an array, beside the kernels. */
  default Region place(Object array) {
    Region source = Region.of(array);
    Region placed = pool().allocate("placed", "a test", source.type(), source.length()).region();
    source.copyTo(placed);
    return placed;
  }
}
