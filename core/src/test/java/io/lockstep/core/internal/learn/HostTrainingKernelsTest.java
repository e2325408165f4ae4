package io.lockstep.core.internal.learn;

import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.util.Cores;
import org.junit.jupiter.api.AfterEach;

class HostTrainingKernelsTest implements TrainingKernelsContract {
  private final Cores cores = new Cores(3);
  private final MemoryPool pool = new MemoryPool(null, Long.MAX_VALUE, "");

  @Override
  public TrainingKernels kernels(Examples examples) {
    return new HostTrainingKernels(cores, examples);
  }

  @Override
  public MemoryPool pool() {
    return pool;
  }

  @AfterEach
  void free() {
    pool.live().forEach(Allocation::release);
    cores.close();
  }
}
