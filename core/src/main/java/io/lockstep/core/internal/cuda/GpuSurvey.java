package io.lockstep.core.internal.cuda;

import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The GPUs of one process.
 *
 * @param problem why there are none, and the cure; null if there are some
 */
public record GpuSurvey(List<GpuInfo> gpus, @Nullable String problem) implements Serializable {
  public GpuSurvey {
    gpus = List.copyOf(gpus);
  }
}
