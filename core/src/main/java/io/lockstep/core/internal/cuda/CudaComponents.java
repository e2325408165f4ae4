package io.lockstep.core.internal.cuda;

import com.sun.jna.NativeLibrary;
import io.lockstep.core.internal.natives.Component;
import io.lockstep.core.internal.natives.NativeLibraries;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/** The driver, NVRTC and cuBLAS that this process would use. Looking makes no context. */
public final class CudaComponents {
  private CudaComponents() {}

  public static List<Component> describe(NativeLibraries libraries, CudaTarget target) {
    return List.of(
        Component.of("driver", () -> libraries.open(Cuda.DRIVER), CudaComponents::driverVersion),
        Component.of(
            "NVRTC", () -> Nvrtc.open(libraries, target), found -> text(Nvrtc.version(found))),
        Component.of(
            "cuBLAS", () -> Cublas.open(libraries, target), found -> text(Cublas.version(found))));
  }

  private static String driverVersion(NativeLibrary library) {
    int[] version = {0};
    library.getFunction("cuDriverGetVersion").invokeInt(new Object[] {version});
    String cuda = "CUDA " + Cuda.versionText(version[0]);
    try {
      return "%s (%s)"
          .formatted(Files.readString(Path.of("/sys/module/nvidia/version")).strip(), cuda);
    } catch (IOException noKernelModule) {
      return cuda;
    }
  }

  private static String text(int[] version) {
    return Arrays.stream(version).mapToObj(Integer::toString).collect(Collectors.joining("."));
  }
}
