package io.lockstep.core.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** The CUDA files of the checkout. */
public final class CudaSources {
  public static final String PACKAGE = "io/lockstep/core/internal/cuda";
  public static final Path FOLDER =
      Path.of(System.getProperty("project.root"), "core/src/main/resources", PACKAGE);

  private static final Pattern KERNEL = Pattern.compile("(?m)^[A-Z_]*KERNEL (\\w+)");

  private CudaSources() {}

  /** The name of every kernel. */
  public static List<String> kernels() throws IOException {
    List<String> names = new ArrayList<>();
    try (var files = Files.newDirectoryStream(FOLDER)) {
      for (Path file : files) {
        KERNEL
            .matcher(Files.readString(file))
            .results()
            .forEach(found -> names.add(found.group(1)));
      }
    }
    return names;
  }
}
