package io.lockstep.internal.selftest;

import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.core.Buffer;
import io.lockstep.core.Communicator;
import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.cuda.GpuMeasurements;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.Device;
import io.lockstep.core.internal.memory.ManagedBuffer;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.memory.Uploader;
import java.io.Serializable;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * What a rank moves, in bytes per second. All ranks measure at once, as they work.
 *
 * @param memory read plus written, by a copy where the backend works
 * @param upload from the host to the GPU, as a load does it; null on the host
 * @param allReduce the buffer's size over the call's time; null for one rank, which moves nothing
 */
record Bandwidths(double memory, @Nullable Double upload, @Nullable Double allReduce)
    implements Serializable {
  /** Past the caches of a GPU. On the host, two of these fit the smallest default budget. */
  private static final long GPU_BYTES = 128 << 20;

  private static final long HOST_BYTES = 64 << 20;
  private static final int SAMPLES = 3;

  static Bandwidths measure(Rank rank, Communicator comm) {
    MemoryPool pool = rank.pool();
    Device gpu = pool.device();
    double memory = gpu == null ? hostCopy(pool) : GpuMeasurements.copyBandwidth(pool, GPU_BYTES);
    try (Buffer data = comm.allocate("bandwidth", DataType.FLOAT32, HOST_BYTES / Float.BYTES)) {
      data.fill(0);
      Double upload =
          gpu == null
              ? null
              : upload(gpu, rank.memory().pool(Placement.HOST), ((ManagedBuffer) data).region());
      comm.barrier();
      return new Bandwidths(
          memory,
          upload,
          comm.size() == 1 ? null : HOST_BYTES / seconds(() -> comm.allReduce(data, ReduceOp.SUM)));
    }
  }

  private static double hostCopy(MemoryPool host) {
    try (Allocation from = zeros(host);
        Allocation to = zeros(host)) {
      return 2 * HOST_BYTES / seconds(() -> from.region().copyTo(to.region()));
    }
  }

  private static double upload(Device gpu, MemoryPool host, Region target) {
    try (Allocation from = zeros(host);
        Uploader uploader = gpu.openUploader()) {
      gpu.synchronize();
      return HOST_BYTES
          / seconds(
              () -> {
                uploader.upload(from.region(), target);
                uploader.flush();
              });
    }
  }

  private static Allocation zeros(MemoryPool host) {
    Allocation allocation =
        host.allocate("bandwidth", "the self-test", DataType.INT64, HOST_BYTES / Long.BYTES);
    allocation.region().zero();
    return allocation;
  }

  /** The median time, after a first run that is not counted. */
  private static double seconds(Runnable work) {
    work.run();
    long[] nanos = new long[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
      long start = System.nanoTime();
      work.run();
      nanos[i] = System.nanoTime() - start;
    }
    Arrays.sort(nanos);
    return nanos[SAMPLES / 2] / 1e9;
  }
}
