package io.lockstep.core.internal.nccl;

import com.sun.jna.NativeLibrary;
import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.RankLostException;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.natives.Component;
import io.lockstep.core.internal.natives.LibC;
import io.lockstep.core.internal.natives.NativeLibraries;
import io.lockstep.core.internal.natives.Wanted;
import io.lockstep.core.internal.observe.RankLog;
import io.lockstep.core.internal.observe.SideFile;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The NCCL library of this process: loading it, its settings, and its terms for Lockstep's. */
public final class Nccl {
  private static final Wanted LIBRARY =
      new Wanted(
          "NCCL",
          List.of("libnccl.so.2"),
          "Install 2.18 or newer: the system's libnccl2, conda's nccl, or pip's nvidia-nccl-cu12.");

  private static @Nullable NativeLibrary loaded;

  private Nccl() {}

  /** Why NCCL cannot be used, and the cure; empty if it loads and is new enough. Needs no GPU. */
  public static Optional<String> problem(NativeLibraries libraries) {
    try {
      load(libraries);
      return Optional.empty();
    } catch (LockstepException e) {
      return Optional.of(String.valueOf(e.getMessage()));
    } catch (LinkageError e) {
      return Optional.of("NCCL cannot be bound (%s). %s".formatted(e, LIBRARY.cure()));
    }
  }

  /**
   * Makes NCCL take this process for a host of its own, so that several processes can share a GPU.
   * NCCL reads this once, so it must come before the first communicator.
   */
  public static void actAsOwnHost(String id) {
    LibC.setVariable("NCCL_HOSTID", id);
  }

  /** The first library that loads serves the process from then on. */
  static synchronized NativeLibrary load(NativeLibraries libraries) {
    if ("1".equals(System.getenv("NCCL_COMM_BLOCKING"))) {
      throw new LockstepException(
          "NCCL_COMM_BLOCKING=1 would let a lost rank hang the others for ever. Unset it.");
    }
    if (loaded == null) {
      NativeLibrary library = libraries.open(LIBRARY, found -> objection(versionOf(found)));
      JNccl.bind(library);
      loaded = library;
    }
    return loaded;
  }

  /** NCCL reads this once too. Without the equals sign it would take the name as a prefix. */
  static void useInterface(String name) {
    LibC.setVariable("NCCL_SOCKET_IFNAME", "=" + name);
  }

  /** The library that this process uses, or would use. */
  public static Component describe(NativeLibraries libraries) {
    return Component.of("NCCL", () -> load(libraries), library -> versionText(versionOf(library)));
  }

  /**
   * Sends NCCL's log to the rank's file, if it has one. NCCL opens one file for the process, at its
   * first message, so every rank of the process gets all of its lines.
   */
  static synchronized void logTo(RankLog log) {
    log.file()
        .ifPresent(
            file -> {
              String path = LibC.variable("NCCL_DEBUG_FILE");
              if (path == null) {
                path = file + ".nccl-" + ProcessHandle.current().pid();
                LibC.setVariable("NCCL_DEBUG_FILE", path);
                new File(path).deleteOnExit();
              }
              LibC.setVariable(
                  "NCCL_DEBUG", Objects.requireNonNullElse(LibC.variable("NCCL_DEBUG"), "INFO"));
              log.follow("NCCL", new SideFile(Path.of(path)));
            });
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
