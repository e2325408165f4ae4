package io.lockstep.core.internal.cuda;

import io.lockstep.core.internal.block.HostProducts;
import io.lockstep.core.internal.compute.Kernels;
import io.lockstep.core.internal.compute.KernelsContract;
import io.lockstep.core.internal.util.Cores;

class CudaKernelsTest extends OnGpu implements KernelsContract {
  @Override
  public Kernels kernels() {
    return new Kernels(pool, new Cores(1), HostProducts.JAVA_BLAS);
  }
}
