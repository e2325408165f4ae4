package io.lockstep.core.internal.cuda;

import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The GPUs of one process.
 *
 * @param driver the newest CUDA that the driver supports, as 12080 for 12.8; 0 with no GPUs
 * @param problem why there are none, and the cure; null if there are some
 */
public record GpuSurvey(List<GpuInfo> gpus, int driver, @Nullable String problem)
    implements Serializable {
  public GpuSurvey {
    gpus = List.copyOf(gpus);
  }

  public static GpuSurvey none(String problem) {
    return new GpuSurvey(List.of(), 0, problem);
  }
}
