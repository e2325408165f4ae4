package io.lockstep.core.internal.cuda;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.MemoryPool;
import java.util.Arrays;

/** What the hardware can do, for the benchmarks to compare with. */
public final class GpuMeasurements {
  private static final int SAMPLES = 9;

  /** Copies go back to back, so that the launch and the wait do not lower the figure. */
  private static final int COPIES_PER_SAMPLE = 8;

  private GpuMeasurements() {}

  /**
   * The median bytes read plus bytes written per second, when the driver copies {@code bytes}
   * within the GPU. Takes twice that from the pool meanwhile.
   */
  public static double copyBandwidth(MemoryPool gpuPool, long bytes) {
    if (bytes <= 0) {
      throw new IllegalArgumentException("bytes = %d must be positive.".formatted(bytes));
    }
    CudaDevice device = CudaDevice.of(gpuPool);
    try (Allocation from = gpuPool.allocate("copy source", "a benchmark", DataType.INT8, bytes);
        Allocation to = gpuPool.allocate("copy target", "a benchmark", DataType.INT8, bytes)) {
      from.region().zero();
      device.copy(from.region(), to.region());
      device.synchronize();
      long[] nanos = new long[SAMPLES];
      for (int sample = 0; sample < SAMPLES; sample++) {
        long start = System.nanoTime();
        for (int i = 0; i < COPIES_PER_SAMPLE; i++) {
          device.copy(from.region(), to.region());
        }
        device.synchronize();
        nanos[sample] = System.nanoTime() - start;
      }
      Arrays.sort(nanos);
      return 2e9 * bytes * COPIES_PER_SAMPLE / nanos[SAMPLES / 2];
    }
  }
}
