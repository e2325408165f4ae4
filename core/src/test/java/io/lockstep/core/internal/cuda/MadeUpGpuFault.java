package io.lockstep.core.internal.cuda;

import java.time.Duration;
import jcuda.driver.CUresult;

/** Takes Lockstep down the path of a sticky CUDA error, on a GPU that does not exist. */
public final class MadeUpGpuFault {
  private static final GpuInfo GPU = new GpuInfo(9, "GPU-made-up", "Made up", 1, 90);

  private MadeUpGpuFault() {}

  public static void strike() {
    new Context(GPU, Duration.ofSeconds(1))
        .check("cuStreamQuery", () -> CUresult.CUDA_ERROR_ILLEGAL_ADDRESS);
  }
}
