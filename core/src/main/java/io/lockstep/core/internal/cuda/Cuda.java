package io.lockstep.core.internal.cuda;

import com.sun.jna.NativeLibrary;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.natives.NativeLibraries;
import io.lockstep.core.internal.natives.Wanted;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.IntStream;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdevice_attribute;
import jcuda.driver.CUresult;
import jcuda.driver.CUuuid;
import jcuda.driver.JCudaDriver;
import org.jspecify.annotations.Nullable;

/** Starts the CUDA driver and asks it for its GPUs. Nothing here creates a context. */
public final class Cuda {
  static final Wanted DRIVER =
      new Wanted(
          "The NVIDIA driver",
          List.of("libcuda.so.1"),
          "Install it; start a container with --gpus all; under WSL2, install it in Windows.");
  private static final int OLDEST_DRIVER = 12_000;
  private static final String TEMP_PROPERTY = "java.io.tmpdir";

  private static @Nullable NativeLibrary driver;

  private Cuda() {}

  /** The GPUs that this process can use, or why there are none. Never throws. */
  public static GpuSurvey probe(NativeLibraries libraries) {
    try {
      int count = start(libraries);
      return new GpuSurvey(
          IntStream.range(0, count).mapToObj(Cuda::describe).toList(), driverVersion(), null);
    } catch (LockstepException e) {
      return GpuSurvey.none(String.valueOf(e.getMessage()));
    } catch (RuntimeException | LinkageError e) {
      return GpuSurvey.none("CUDA cannot be started: " + e);
    }
  }

  /** Initializes the driver, and returns the number of GPUs, which is at least one. */
  static synchronized int start(NativeLibraries libraries) {
    if (driver == null) {
      NativeLibrary opened = libraries.open(DRIVER);
      loadJCuda();
      driver = opened;
    }
    int result = Results.of(() -> JCudaDriver.cuInit(0));
    int[] count = {0};
    if (result == CUresult.CUDA_SUCCESS) {
      Results.check("cuDeviceGetCount", () -> JCudaDriver.cuDeviceGetCount(count));
    } else if (result != CUresult.CUDA_ERROR_NO_DEVICE) {
      throw new LockstepException(
          ("The NVIDIA driver does not start: %s. Check that nvidia-smi works for this user; after"
                  + " a driver update, restart the machine.")
              .formatted(Results.describe(result)));
    }
    if (count[0] == 0) {
      throw new LockstepException(
          "The NVIDIA driver shows this process no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES.");
    }
    int version = driverVersion();
    if (version < OLDEST_DRIVER) {
      throw new LockstepException(
          "The NVIDIA driver supports CUDA %s, and Lockstep needs 12.0. Install 525 or newer."
              .formatted(versionText(version)));
    }
    return count[0];
  }

  /** The newest CUDA that the driver supports, as 1000 times the major plus 10 times the minor. */
  static int driverVersion() {
    int[] version = {0};
    Results.check("cuDriverGetVersion", () -> JCudaDriver.cuDriverGetVersion(version));
    return version[0];
  }

  static String versionText(int version) {
    return version / 1000 + "." + version % 1000 / 10;
  }

  static CUdevice device(int ordinal) {
    var device = new CUdevice();
    Results.check("cuDeviceGet", () -> JCudaDriver.cuDeviceGet(device, ordinal));
    return device;
  }

  static GpuInfo describe(int ordinal) {
    CUdevice device = device(ordinal);
    byte[] name = new byte[256];

    long[] bytes = {0};
    Results.check("cuDeviceGetName", () -> JCudaDriver.cuDeviceGetName(name, name.length, device));
    Results.check("cuDeviceTotalMem", () -> JCudaDriver.cuDeviceTotalMem(bytes, device));
    String text = new String(name, StandardCharsets.UTF_8);
    int major = attribute(device, CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    int minor = attribute(device, CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    return new GpuInfo(
        ordinal, uuid(device), text.substring(0, text.indexOf('\0')), bytes[0], 10 * major + minor);
  }

  static int attribute(CUdevice device, int which) {
    int[] value = {0};
    Results.check(
        "cuDeviceGetAttribute", () -> JCudaDriver.cuDeviceGetAttribute(value, which, device));
    return value[0];
  }

  /** JCuda binds the call that names the card. Only its second version names a MIG instance. */
  private static synchronized String uuid(CUdevice device) {
    var card = new CUuuid();
    byte[] own = new byte[card.bytes.length];
    Object[] arguments = {own, (int) Handles.value(device)};
    Results.check("cuDeviceGetUuid", () -> JCudaDriver.cuDeviceGetUuid(card, device));
    Results.check(
        "cuDeviceGetUuid_v2",
        () ->
            Objects.requireNonNull(driver).getFunction("cuDeviceGetUuid_v2").invokeInt(arguments));
    return uuidText(Arrays.equals(own, card.bytes) ? "GPU-" : GpuInfo.MIG, own);
  }

  static String uuidText(String prefix, byte[] bytes) {
    ByteBuffer halves = ByteBuffer.wrap(bytes);
    return prefix + new UUID(halves.getLong(0), halves.getLong(Long.BYTES));
  }

  /**
   * JCuda unpacks its library under a fixed name in the temporary directory, and loads whatever is
   * there already: another executor's half-written copy, or one that another class loader holds. It
   * has no setting for that, so the directory is a private one while its class initializes.
   */
  private static void loadJCuda() {
    String shared = System.getProperty(TEMP_PROPERTY);
    try {
      File own = Files.createTempDirectory("lockstep-jcuda").toFile();
      // Kept until the end, in case another thread reads the property meanwhile.
      own.deleteOnExit();
      System.setProperty(TEMP_PROPERTY, own.getPath());
      try {
        Class.forName(JCudaDriver.class.getName());
      } finally {
        System.setProperty(TEMP_PROPERTY, shared);
        try (var unpacked = Files.newDirectoryStream(own.toPath(), "libJCuda*")) {
          for (var file : unpacked) {
            Files.delete(file);
          }
        }
      }
    } catch (IOException | ClassNotFoundException | LinkageError e) {
      throw new LockstepException(
          ("JCuda's native library does not load (%s). It needs Linux on x86-64, and a"
                  + " java.io.tmpdir (now %s) that is writable and not mounted noexec.")
              .formatted(e.toString().lines().findFirst().orElse(""), shared),
          e);
    }
  }
}
