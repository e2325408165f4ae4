package io.lockstep.release;

import java.nio.file.Path;

/** What this build ships, as it lies in a Maven repository of its own. */
final class Shipped {
  static final Path ROOT = Path.of(System.getProperty("project.root"));
  static final Path REPOSITORY = Path.of(System.getProperty("shipped.repository"));
  static final String SUFFIX = System.getProperty("shipped.suffix");
  static final String VERSION = System.getProperty("shipped.version");
  static final String COORDINATES = "io.lockstep:lockstep-%s:%s".formatted(SUFFIX, VERSION);

  private Shipped() {}

  static Path jar() {
    return file("lockstep", ".jar");
  }

  static Path file(String name, String ending) {
    String artifact = name + "-" + SUFFIX;
    return REPOSITORY
        .resolve(Path.of("io", "lockstep", artifact, VERSION))
        .resolve(artifact + "-" + VERSION + ending);
  }
}
