package io.lockstep.core.internal.natives;

import com.sun.jna.NativeLibrary;
import io.lockstep.core.LockstepException;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A native part of a host's set-up, as the doctor reports it. It has a version and a path, or else
 * a problem.
 *
 * @param problem why it cannot be used, and the cure
 */
public record Component(
    String name, @Nullable String version, @Nullable String path, @Nullable String problem)
    implements Serializable {
  public static Component missing(String name, String problem) {
    return new Component(name, null, null, problem);
  }

  /** Opens a library and asks for its version. Never throws. */
  public static Component of(
      String name, Supplier<NativeLibrary> open, Function<NativeLibrary, String> version) {
    try {
      NativeLibrary library = open.get();
      return new Component(
          name, version.apply(library), pathOf(NativeLibraries.fileOf(library)), null);
    } catch (LockstepException e) {
      return missing(name, String.valueOf(e.getMessage()));
    } catch (LinkageError e) {
      return missing(name, "%s does not load (%s). Install it again.".formatted(name, e));
    }
  }

  /** A bare name was found by the system's loader, and only the process's map says where. */
  private static String pathOf(String file) {
    if (file.contains("/")) {
      return file;
    }
    String stem = "/" + file.replaceFirst("\\.so.*", ".so");
    try (Stream<String> maps = Files.lines(Path.of("/proc/self/maps"))) {
      return maps.filter(line -> line.contains(stem))
          .map(line -> line.substring(line.indexOf('/')))
          .findFirst()
          .orElse(file);
    } catch (IOException e) {
      return file;
    }
  }
}
