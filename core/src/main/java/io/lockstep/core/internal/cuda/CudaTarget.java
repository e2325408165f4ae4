package io.lockstep.core.internal.cuda;

import io.lockstep.core.internal.natives.Wanted;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * The driver and the GPU that a build of NVRTC, cuBLAS or NCCL must suit. Each of them loads
 * whatever it was built for, and would fail only at its first real work.
 *
 * @param driver as {@link GpuSurvey#driver}
 * @param architecture the oldest GPU's, as {@link GpuInfo#architecture}
 */
public record CudaTarget(int driver, int architecture) {
  /** With no GPU to suit, any supported library will do. */
  public static final CudaTarget ANY = new CudaTarget(13_000, 1000);

  private static final int OLDEST_OF_CUDA_13 = 75;

  /** What suits all of these GPUs, which may be none. */
  public static CudaTarget of(int driver, List<GpuInfo> gpus) {
    return gpus.stream()
        .map(gpu -> new CudaTarget(driver, gpu.architecture()))
        .min(Comparator.comparingInt(CudaTarget::architecture))
        .orElse(ANY);
  }

  /** Why a library that was built for this major version of CUDA cannot run here, if it cannot. */
  public Optional<String> objection(int cuda) {
    if (cuda > driver / 1000) {
      return Optional.of(
          "was built for CUDA %d, and the driver supports only %s"
              .formatted(cuda, Cuda.versionText(driver)));
    }
    return cuda >= 13 && architecture < OLDEST_OF_CUDA_13
        ? Optional.of(
            "was built for CUDA %d, which has dropped this GPU (sm_%d)"
                .formatted(cuda, architecture))
        : Optional.empty();
  }

  /** The builds that can run here, as in "for CUDA 12". */
  public String builds() {
    return objection(13).isEmpty() ? "for CUDA 12 or 13" : "for CUDA 12";
  }

  /** A library of the toolkit, whose file's name ends in CUDA's major version. */
  Wanted toolkitLibrary(String name, String condaPackage) {
    String file = "lib" + name.toLowerCase(Locale.ROOT) + ".so.";
    return new Wanted(
        name,
        List.of(file + 13, file + 12),
        "Install a build %s: the CUDA toolkit, conda's %s, or pip's nvidia-%s-cu12."
            .formatted(builds(), condaPackage, condaPackage.replaceFirst("^lib", "")));
  }
}
