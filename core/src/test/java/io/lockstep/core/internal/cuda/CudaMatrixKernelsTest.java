package io.lockstep.core.internal.cuda;

import io.lockstep.core.internal.block.MatrixKernels;
import io.lockstep.core.internal.block.MatrixKernelsContract;
import io.lockstep.core.internal.memory.MemoryPool;

class CudaMatrixKernelsTest extends OnGpu implements MatrixKernelsContract {
  @Override
  public MemoryPool pool() {
    return pool;
  }

  @Override
  public MatrixKernels kernels() {
    return new CudaMatrixKernels(pool);
  }
}
