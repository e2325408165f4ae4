package io.lockstep.barrier.internal.executor;

import io.lockstep.barrier.internal.plan.Seat;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.cuda.Cuda;
import io.lockstep.core.internal.cuda.CudaDevice;
import io.lockstep.core.internal.cuda.GpuInfo;
import io.lockstep.core.internal.cuda.GpuSurvey;
import io.lockstep.core.internal.memory.Device;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.natives.NativeLibraries;
import java.util.List;
import java.util.Objects;

/** Opens a seat's GPU, at the moment when its rank first needs it. */
public final class Gpus {
  private Gpus() {}

  public static NativeLibraries libraries(Settings settings) {
    return new NativeLibraries(
        settings
            .find(Settings.LIBRARY_PATH)
            .map(path -> List.of(path.split(":", -1)))
            .orElse(List.of()));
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
    var pool = new MemoryPool(device, device.freeBytes() / 10 * 9, Budgets.GPU_CURE);
    pool.setBudget(settings.find(Settings.GPU_MEMORY));
    return pool;
  }
}
