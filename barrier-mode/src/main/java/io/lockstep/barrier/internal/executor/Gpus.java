package io.lockstep.barrier.internal.executor;

import io.lockstep.barrier.internal.plan.ExecutorInfo;
import io.lockstep.barrier.internal.plan.GpuStack;
import io.lockstep.barrier.internal.plan.Seat;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.cuda.Cuda;
import io.lockstep.core.internal.cuda.CudaComponents;
import io.lockstep.core.internal.cuda.CudaDevice;
import io.lockstep.core.internal.cuda.CudaTarget;
import io.lockstep.core.internal.cuda.GpuInfo;
import io.lockstep.core.internal.cuda.GpuSurvey;
import io.lockstep.core.internal.memory.Device;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.natives.Component;
import io.lockstep.core.internal.natives.NativeLibraries;
import io.lockstep.core.internal.nccl.Nccl;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.spark.SparkEnv;

/** Finds an executor's GPUs, and opens a seat's at the moment when its rank first needs it. */
public final class Gpus {
  private Gpus() {}

  public static NativeLibraries libraries(Settings settings) {
    return new NativeLibraries(
        settings
            .find(Settings.LIBRARY_PATH)
            .map(path -> List.of(path.split(":", -1)))
            .orElse(List.of()));
  }

  /**
   * Finds libraries that suit the driver and the GPUs that Spark assigned, or else all. It makes no
   * context.
   */
  public static GpuStack examine(ExecutorInfo executor, GpuSurvey cuda, Settings settings) {
    NativeLibraries libraries = libraries(settings);
    List<GpuInfo> used =
        cuda.gpus().stream()
            .filter(
                gpu ->
                    executor.gpus().isEmpty() || executor.gpus().stream().anyMatch(gpu::answersTo))
            .toList();
    CudaTarget target = CudaTarget.of(cuda.driver(), used);
    List<Component> components = new ArrayList<>(CudaComponents.describe(libraries, target));
    components.add(Nccl.describe(libraries, target));
    return new GpuStack(cuda, List.copyOf(components));
  }

  static MemoryPool open(Seat seat, Settings settings) {
    NativeLibraries libraries = libraries(settings);
    GpuSurvey found = Cuda.probe(libraries);
    GpuInfo gpu =
        seat.gpuAmong(found.gpus())
            .orElseThrow(
                () ->
                    new LockstepException(
                        "A rank on %s needs a GPU and has none: %s\nTo work without one, use Placement.HOST."
                            .formatted(
                                seat.executor(),
                                Objects.requireNonNullElse(
                                    found.problem(), "CUDA sees no GPU '" + seat.gpu() + "'."))));
    Device device = CudaDevice.open(gpu.ordinal(), libraries, settings.get(Settings.TIMEOUT));
    String rival = RapidsPool.of(SparkEnv.get().conf()).map(RapidsPool::advice).orElse("");
    var pool = new MemoryPool(device, device.freeBytes() / 10 * 9, Budgets.GPU_CURE, rival);
    pool.setBudget(settings.find(Settings.GPU_MEMORY));
    return pool;
  }
}
