package io.lockstep.core.internal.compute;

import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.util.Cores;
import org.junit.jupiter.api.AfterEach;

class HostKernelsTest implements KernelsContract {
  private final Kernels kernels =
      new Kernels(
          new MemoryPool(null, Long.MAX_VALUE, ""), new Cores(3), KernelProvider.fastestProducts());

  @Override
  public Kernels kernels() {
    return kernels;
  }

  @AfterEach
  void free() {
    pool().live().forEach(Allocation::release);
    kernels.cores().close();
  }
}
