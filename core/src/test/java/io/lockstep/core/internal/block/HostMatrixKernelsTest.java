package io.lockstep.core.internal.block;

import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.util.Cores;
import org.junit.jupiter.api.AfterEach;

class HostMatrixKernelsTest implements MatrixKernelsContract {
  private final MemoryPool pool = new MemoryPool(null, Long.MAX_VALUE, "");
  private final Cores cores = new Cores(3);

  @AfterEach
  void stopCores() {
    cores.close();
  }

  @Override
  public MemoryPool pool() {
    return pool;
  }

  @Override
  public MatrixKernels kernels() {
    return new HostMatrixKernels(cores);
  }
}
