package io.lockstep.core.internal.cuda;

import io.lockstep.core.FatalGpuException;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.util.Waiter;
import java.time.Duration;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.BooleanSupplier;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUevent;
import jcuda.driver.CUevent_flags;
import jcuda.driver.CUresult;
import jcuda.driver.CUstream;
import jcuda.driver.CUstream_flags;
import jcuda.driver.JCudaDriver;

/**
 * A hold on a GPU's primary context, which NCCL and cuBLAS share. Driver calls run inside {@link
 * #run} or {@link #get}, which make it current and keep it from closing. Thread-safe.
 */
final class Context {
  private final GpuInfo gpu;
  private final Duration timeout;
  private final CUcontext handle = new CUcontext();
  private final ReentrantReadWriteLock lifetime = new ReentrantReadWriteLock();
  private volatile boolean closed;

  Context(GpuInfo gpu, Duration timeout) {
    this.gpu = gpu;
    this.timeout = timeout;
  }

  void retain() {
    refuseIfSpoilt();
    CUdevice device = Cuda.device(gpu.ordinal());
    check("cuDevicePrimaryCtxRetain", () -> JCudaDriver.cuDevicePrimaryCtxRetain(handle, device));
  }

  String name() {
    return "GPU %d (%s)".formatted(gpu.ordinal(), gpu.name());
  }

  int attribute(int which) {
    return Cuda.attribute(Cuda.device(gpu.ordinal()), which);
  }

  CudaTarget target() {
    return new CudaTarget(Cuda.driverVersion(), gpu.architecture());
  }

  GpuInfo gpu() {
    return gpu;
  }

  <T> T get(Supplier<T> work) {
    lifetime.readLock().lock();
    try {
      refuseIfSpoilt();
      if (closed) {
        throw new IllegalStateException(name() + " is closed, because its rank has ended.");
      }
      makeCurrent();
      return work.get();
    } finally {
      lifetime.readLock().unlock();
    }
  }

  void run(Runnable work) {
    get(
        () -> {
          work.run();
          return true;
        });
  }

  /** Runs work that frees something, unless there is nothing left that could be freed. */
  void cleanUp(Runnable work) {
    lifetime.readLock().lock();
    try {
      if (!closed && !isSpoilt()) {
        run(work);
      }
    } finally {
      lifetime.readLock().unlock();
    }
  }

  void check(String function, IntSupplier call) {
    succeeds(function, CUresult.CUDA_SUCCESS, call);
  }

  /** Whether the call succeeded. Any error but the {@code expected} one is thrown. */
  boolean succeeds(String function, int expected, IntSupplier call) {
    int result = Results.of(call);
    if (result == CUresult.CUDA_SUCCESS || result == expected) {
      return result == CUresult.CUDA_SUCCESS;
    }
    String what = "%s failed with %s".formatted(function, Results.describe(result));
    if (Results.isSticky(result)) {
      throw spoil(what + ", which an earlier kernel may have caused");
    }
    throw new LockstepException(
        "%s on %s. Check with nvidia-smi that it is healthy, and that other programs and plugins, such as the RAPIDS Accelerator, leave room."
            .formatted(what, name()));
  }

  /** Refuses this GPU from now on, and returns the exception that says so. */
  FatalGpuException spoil(String cause) {
    return new FatalGpuException(
        SpoiltGpus.add(
            gpu,
            ("%s cannot be used again by this process: %s. Lockstep's next operation replaces the executor;"
                    + " in local mode, restart the JVM. If you launch your own kernels, run them under compute-sanitizer.")
                .formatted(name(), cause)));
  }

  CUstream newStream() {
    var stream = new CUstream();
    check(
        "cuStreamCreate",
        () -> JCudaDriver.cuStreamCreate(stream, CUstream_flags.CU_STREAM_NON_BLOCKING));
    return stream;
  }

  CUevent newEvent() {
    var event = new CUevent();
    check(
        "cuEventCreate",
        () -> JCudaDriver.cuEventCreate(event, CUevent_flags.CU_EVENT_DISABLE_TIMING));
    return event;
  }

  void destroy(CUstream stream) {
    check("cuStreamDestroy", () -> JCudaDriver.cuStreamDestroy(stream));
  }

  void destroy(CUevent event) {
    check("cuEventDestroy", () -> JCudaDriver.cuEventDestroy(event));
  }

  void mark(CUevent event, CUstream stream) {
    check("cuEventRecord", () -> JCudaDriver.cuEventRecord(event, stream));
  }

  boolean isIdle(CUstream stream) {
    return succeeds(
        "cuStreamQuery", CUresult.CUDA_ERROR_NOT_READY, () -> JCudaDriver.cuStreamQuery(stream));
  }

  void await(CUstream stream) {
    await("its work", () -> isIdle(stream));
  }

  /** An event that was never marked counts as reached. */
  void await(CUevent event) {
    IntSupplier query = () -> JCudaDriver.cuEventQuery(event);
    await("a copy", () -> succeeds("cuEventQuery", CUresult.CUDA_ERROR_NOT_READY, query));
  }

  void await(String what, BooleanSupplier done) {
    Polling.until(
        Waiter.limitedTo(
            timeout,
            deadline ->
                ("%s did not finish %s within %s. Look for a kernel that does not end, or raise"
                        + " spark.lockstep.timeout.")
                    .formatted(name(), what, deadline)),
        done);
  }

  /**
   * Waits for the threads inside, frees, and lets go. A spoilt context is kept as it is: freeing
   * would fail, or wait for ever behind the kernel that hangs.
   */
  synchronized void close(Runnable free) {
    if (closed) {
      return;
    }
    closed = true;
    if (isSpoilt()) {
      return;
    }
    await("other threads' calls", () -> lifetime.getReadLockCount() == 0);
    makeCurrent();
    free.run();
    CUdevice device = Cuda.device(gpu.ordinal());
    check("cuDevicePrimaryCtxRelease", () -> JCudaDriver.cuDevicePrimaryCtxRelease(device));
  }

  private void makeCurrent() {
    check("cuCtxSetCurrent", () -> JCudaDriver.cuCtxSetCurrent(handle));
  }

  private boolean isSpoilt() {
    return SpoiltGpus.reason(gpu).isPresent();
  }

  private void refuseIfSpoilt() {
    String reason = SpoiltGpus.reason(gpu).orElse(null);
    if (reason != null) {
      throw new FatalGpuException(reason);
    }
  }
}
