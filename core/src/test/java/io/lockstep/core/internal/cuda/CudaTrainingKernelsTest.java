package io.lockstep.core.internal.cuda;

import io.lockstep.core.internal.learn.Examples;
import io.lockstep.core.internal.learn.TrainingKernels;
import io.lockstep.core.internal.learn.TrainingKernelsContract;
import io.lockstep.core.internal.memory.MemoryPool;

class CudaTrainingKernelsTest extends OnGpu implements TrainingKernelsContract {
  @Override
  public TrainingKernels kernels(Examples examples) {
    return new CudaTrainingKernels(pool, examples);
  }

  @Override
  public MemoryPool pool() {
    return pool;
  }
}
