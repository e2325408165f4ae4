package io.lockstep.core.internal.nccl;

import io.lockstep.core.internal.natives.LibC;
import io.lockstep.core.internal.observe.RankLog;
import io.lockstep.core.internal.observe.SideFile;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * The variables through which Lockstep configures NCCL. NCCL reads each once, so they must be set
 * before the process's first communicator.
 */
public final class NcclEnvironment {
  /** What this class has set, to tell it from what the user has. */
  private static final Map<String, String> OWN = new HashMap<>();

  private NcclEnvironment() {}

  /** Makes NCCL take this process for a host of its own, so that several can share a GPU. */
  public static void actAsOwnHost(String id) {
    LibC.setVariable("NCCL_HOSTID", id);
  }

  /** Without the equals sign NCCL would take the name as a prefix. */
  static void useInterface(String name) {
    setDefault("NCCL_SOCKET_IFNAME", "=" + name);
  }

  /**
   * MIG has no NVLink, and NCCL takes two instances of one card for one GPU. Ranks that really
   * would share a device are refused before NCCL starts.
   */
  static void allowMig() {
    setDefault("NCCL_MNNVL_ENABLE", "0");
    setDefault("NCCL_MULTI_RANK_GPU_ENABLE", "1");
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

  /** Sets a variable unless the user has, in the environment or in one of NCCL's files. */
  private static synchronized void setDefault(String name, String value) {
    String present = LibC.variable(name);
    if (present == null ? !isInAFile(name) : present.equals(OWN.get(name))) {
      LibC.setVariable(name, value);
      OWN.put(name, value);
    }
  }

  /** The environment overrides these files, so a default would hide what they say. */
  private static boolean isInAFile(String name) {
    String own =
        Objects.requireNonNullElse(
            LibC.variable("NCCL_CONF_FILE"), System.getProperty("user.home") + "/.nccl.conf");
    return Stream.of(own, "/etc/nccl.conf")
        .flatMap(NcclEnvironment::lines)
        .anyMatch(line -> line.startsWith(name + "="));
  }

  private static Stream<String> lines(String file) {
    try {
      return Files.readAllLines(Path.of(file), StandardCharsets.ISO_8859_1).stream();
    } catch (IOException absent) {
      return Stream.empty();
    }
  }
}
