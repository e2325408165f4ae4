package io.lockstep.barrier.internal.plan;

import io.lockstep.core.internal.cuda.GpuInfo;
import io.lockstep.core.internal.cuda.GpuSurvey;
import io.lockstep.core.internal.natives.Component;
import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * An executor's GPUs, and the libraries that it has for them.
 *
 * @param components the driver, NVRTC, cuBLAS and NCCL; none if it did not look
 */
public record GpuStack(GpuSurvey cuda, List<Component> components) implements Serializable {
  private static final String NCCL = "NCCL";

  public static GpuStack none(String reason) {
    return new GpuStack(GpuSurvey.none(reason), List.of());
  }

  public List<GpuInfo> gpus() {
    return cuda.gpus();
  }

  /** Why it cannot run NCCL's collectives, and the cure. */
  public Optional<String> collectivesProblem() {
    return Optional.ofNullable(cuda.problem()).or(() -> nccl().map(Component::problem));
  }

  /** Why it cannot run all of Lockstep on its GPUs, kernels and products too, and the cure. */
  public Optional<String> problem() {
    return collectivesProblem()
        .or(() -> components.stream().map(Component::problem).filter(Objects::nonNull).findFirst());
  }

  /** What NCCL lacks here to join a MIG instance to other ranks. */
  Optional<String> lackForMig() {
    if (cuda.driver() < 13_000) {
      return Optional.of("a driver for CUDA 13");
    }
    return nccl()
        .filter(nccl -> nccl.isOlderThan("2.31"))
        .map(nccl -> "NCCL 2.31 in place of " + nccl.version());
  }

  public Optional<Component> nccl() {
    return components.stream().filter(each -> each.name().equals(NCCL)).findFirst();
  }
}
