package io.lockstep.core.internal.nccl;

import com.sun.jna.NativeLibrary;
import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.RankLostException;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.cuda.CudaTarget;
import io.lockstep.core.internal.natives.Component;
import io.lockstep.core.internal.natives.NativeLibraries;
import io.lockstep.core.internal.natives.Wanted;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Scanner;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The NCCL library of this process: loading it, and its terms for Lockstep's. */
public final class Nccl {
  /** Before this, the split of a non-blocking communicator can crash (2.19 to 2.25) or hang. */
  private static final int OLDEST_THAT_SPLITS = 2_27_00;

  /** The banner lies with the constants, well ahead of the hundreds of megabytes of kernels. */
  private static final int BANNER_HORIZON = 32 << 20;

  private static final Pattern BANNER = Pattern.compile("NCCL version \\S{1,40}\\+cuda(\\d+)\\.");

  private static @Nullable NativeLibrary loaded;

  private Nccl() {}

  /** The first library that loads serves the process from then on. */
  static synchronized NativeLibrary load(NativeLibraries libraries, CudaTarget target) {
    if ("1".equals(System.getenv("NCCL_COMM_BLOCKING"))) {
      throw new LockstepException(
          "NCCL_COMM_BLOCKING=1 would let a lost rank hang the others for ever. Unset it.");
    }
    if (loaded == null) {
      var wanted =
          new Wanted(
              "NCCL",
              List.of("libnccl.so.2"),
              "Install 2.18 or newer, built %s: the system's libnccl2, conda's nccl, or pip's nvidia-nccl-cu12."
                  .formatted(target.builds()));
      NativeLibrary library =
          libraries.open(
              wanted,
              found ->
                  objection(versionOf(found)).or(() -> builtFor(found).flatMap(target::objection)));
      JNccl.bind(library);
      loaded = library;
    }
    return loaded;
  }

  /** The library that this process uses, or would use. Needs no GPU. */
  public static Component describe(NativeLibraries libraries, CudaTarget target) {
    return Component.of(
        "NCCL", () -> load(libraries, target), library -> versionText(versionOf(library)));
  }

  /** Whether {@code ncclCommSplit} is safe. NCCL joins only ranks that have the same version. */
  static boolean splits() {
    int[] version = {0};
    JNccl.ncclGetVersion(version);
    return version[0] >= OLDEST_THAT_SPLITS;
  }

  /**
   * The major version of the CUDA that it was built with. No function tells, but its banner does.
   */
  static Optional<Integer> builtFor(NativeLibrary library) {
    try (var file =
        new Scanner(Path.of(NativeLibraries.pathOf(library)), StandardCharsets.ISO_8859_1)) {
      return Optional.ofNullable(file.findWithinHorizon(BANNER, BANNER_HORIZON))
          .map(banner -> Integer.valueOf(file.match().group(1)));
    } catch (IOException unreadable) {
      return Optional.empty();
    }
  }

  static Optional<String> objection(int version) {
    return version >= JNccl.OLDEST_VERSION
        ? Optional.empty()
        : Optional.of("is version " + versionText(version));
  }

  private static String versionText(int version) {
    // Up to 2.8 the major version counted in thousands.
    int unit = version < 10_000 ? 1000 : 10_000;
    return "%d.%d.%d".formatted(version / unit, version % unit / 100, version % 100);
  }

  static int typeOf(DataType type) {
    return switch (type) {
      case INT8 -> JNccl.ncclInt8;
      case INT32 -> JNccl.ncclInt32;
      case INT64 -> JNccl.ncclInt64;
      case FLOAT16 -> JNccl.ncclFloat16;
      case BFLOAT16 -> JNccl.ncclBfloat16;
      case FLOAT32 -> JNccl.ncclFloat32;
      case FLOAT64 -> JNccl.ncclFloat64;
    };
  }

  static int operatorOf(ReduceOp op) {
    return switch (op) {
      case SUM -> JNccl.ncclSum;
      case PRODUCT -> JNccl.ncclProd;
      case MIN -> JNccl.ncclMin;
      case MAX -> JNccl.ncclMax;
      case AVERAGE -> throw new IllegalArgumentException("An average reaches NCCL as a sum.");
    };
  }

  /** NCCL's minimum and maximum drop NaN, which Lockstep's must pass on. */
  static boolean computes(DataType type, ReduceOp op) {
    return !type.isFloatingPoint() || (op != ReduceOp.MIN && op != ReduceOp.MAX);
  }

  /** The exception for a result that is an error. */
  static LockstepException failure(String doing, int result) {
    String warning = JNccl.ncclGetLastError().strip();
    String what =
        "NCCL failed in %s: %s%s."
            .formatted(
                doing,
                JNccl.ncclGetErrorString(result),
                warning.isEmpty() ? "" : "; its last warning was \"" + warning + "\"");
    return switch (result) {
      case JNccl.ncclRemoteError ->
          new RankLostException(what + " Look in the other executors' logs for the first error.");
      case JNccl.ncclSystemError ->
          new LockstepException(
              what
                  + " Check that the hosts can reach each other (spark.lockstep.network.interface picks the interface),"
                  + " and that /dev/shm has room (docker run --shm-size=1g).");
      default -> new LockstepException(what + " For NCCL's log, set spark.lockstep.log.dir.");
    };
  }

  private static int versionOf(NativeLibrary library) {
    int[] version = {0};
    library.getFunction("ncclGetVersion").invokeInt(new Object[] {version});
    return version[0];
  }
}
