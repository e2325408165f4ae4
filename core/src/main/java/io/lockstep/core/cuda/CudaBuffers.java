package io.lockstep.core.cuda;

import io.lockstep.core.Buffer;
import io.lockstep.core.internal.cuda.CudaDevice;
import io.lockstep.core.internal.cuda.Handles;
import io.lockstep.core.internal.memory.ManagedBuffer;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUstream;

/**
 * A GPU buffer as JCuda's driver API takes it. Both methods also make the buffer's CUDA context
 * current on the calling thread, so call one of them before loading a module.
 */
public final class CudaBuffers {
  private CudaBuffers() {}

  /**
   * The buffer's first element, valid until the buffer is closed. Do not free it.
   *
   * @throws IllegalArgumentException if the buffer is not on a GPU
   */
  public static CUdeviceptr pointer(Buffer buffer) {
    device(buffer);
    return Handles.pointer(buffer.address());
  }

  /**
   * The buffer's {@link Buffer#stream stream}, on which to launch kernels. Do not destroy it.
   *
   * @throws IllegalArgumentException if the buffer is not on a GPU
   */
  public static CUstream stream(Buffer buffer) {
    return device(buffer).cuStream();
  }

  private static CudaDevice device(Buffer buffer) {
    if (buffer instanceof ManagedBuffer managed
        && managed.region().device() instanceof CudaDevice device) {
      managed.allocation().checkOpen();
      device.makeCurrent();
      return device;
    }
    throw new IllegalArgumentException(
        "Buffer '%s' is not on a GPU. Allocate it with Placement.GPU.".formatted(buffer.name()));
  }
}
