package io.lockstep.core.internal.cuda;

import com.sun.jna.NativeLibrary;
import io.lockstep.core.internal.natives.Component;
import io.lockstep.core.internal.natives.NativeLibraries;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import jcuda.driver.CUdevice_attribute;

/** The driver, NVRTC and cuBLAS that this process would use. Looking makes no context. */
public final class CudaComponents {
  /** With no driver to match, any supported library will do, for any GPU that it knows. */
  private static final int ANY_DRIVER = 13_000;

  private static final int ANY_ARCHITECTURE = 1000;

  private CudaComponents() {}

  public static List<Component> describe(NativeLibraries libraries, GpuSurvey survey) {
    int driver = survey.gpus().isEmpty() ? ANY_DRIVER : Cuda.driverVersion();
    int oldestGpu =
        survey.gpus().stream()
            .mapToInt(CudaComponents::architecture)
            .min()
            .orElse(ANY_ARCHITECTURE);
    return List.of(
        Component.of("driver", () -> libraries.open(Cuda.DRIVER), CudaComponents::driverVersion),
        Component.of(
            "NVRTC", () -> Nvrtc.open(libraries, driver, oldestGpu), CudaComponents::nvrtcVersion),
        Component.of(
            "cuBLAS", () -> Cublas.open(libraries, driver), CudaComponents::cublasVersion));
  }

  private static int architecture(GpuInfo gpu) {
    var context = new Context(gpu, Duration.ZERO);
    return 10 * context.attribute(CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        + context.attribute(CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  }

  private static String driverVersion(NativeLibrary library) {
    int[] version = {0};
    library.getFunction("cuDriverGetVersion").invokeInt(new Object[] {version});
    String cuda = "CUDA %d.%d".formatted(version[0] / 1000, version[0] % 1000 / 10);
    try {
      return "%s (%s)"
          .formatted(Files.readString(Path.of("/sys/module/nvidia/version")).strip(), cuda);
    } catch (IOException noKernelModule) {
      return cuda;
    }
  }

  private static String nvrtcVersion(NativeLibrary library) {
    int[] major = {0};
    int[] minor = {0};
    library.getFunction("nvrtcVersion").invokeInt(new Object[] {major, minor});
    return major[0] + "." + minor[0];
  }

  /** Properties 0, 1 and 2 are the major version, the minor one and the patch level. */
  private static String cublasVersion(NativeLibrary library) {
    return IntStream.range(0, 3)
        .mapToObj(
            property -> {
              int[] value = {0};
              library.getFunction("cublasGetProperty").invokeInt(new Object[] {property, value});
              return Integer.toString(value[0]);
            })
        .collect(Collectors.joining("."));
  }
}
