package io.lockstep.core.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.Map;

/** Spark's settings for a local cluster of one-core executors on the nccl backend. */
public final class GpuCluster {
  private GpuCluster() {}

  /** Spark gives each executor a GPU of its own. With too few for that, they share the first. */
  public static Map<String, String> settings(int executors) {
    Map<String, String> settings = new HashMap<>();
    settings.put("spark.master", "local-cluster[" + executors + ",1,1024]");
    settings.put("spark.lockstep.backend", "nccl");
    if (Requirements.gpu().gpus().size() < executors) {
      settings.put("spark.lockstep.gpu.shared", "true");
    } else {
      settings.put("spark.worker.resource.gpu.discoveryScript", oneGpuPerWorker().toString());
      settings.put("spark.worker.resource.gpu.amount", "1");
      settings.put("spark.executor.resource.gpu.amount", "1");
    }
    return settings;
  }

  /** All workers run the same script, so it hands out the next ordinal each time. */
  private static Path oneGpuPerWorker() {
    try {
      Path script =
          Files.createTempDirectory(Path.of("target"), "gpus").toAbsolutePath().resolve("discover");
      Files.writeString(
          script,
          """
          #!/bin/sh
          for gpu in $(seq 0 63); do mkdir "$0.$gpu" 2>/dev/null && break; done
          echo '{"name": "gpu", "addresses": ["'$gpu'"]}'
          """);
      return Files.setPosixFilePermissions(script, PosixFilePermissions.fromString("rwx------"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
