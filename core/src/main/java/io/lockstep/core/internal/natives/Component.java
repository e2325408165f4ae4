package io.lockstep.core.internal.natives;

import com.sun.jna.NativeLibrary;
import io.lockstep.core.LockstepException;
import java.io.Serializable;
import java.lang.module.ModuleDescriptor.Version;
import java.util.function.Function;
import java.util.function.Supplier;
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
      return new Component(name, version.apply(library), NativeLibraries.pathOf(library), null);
    } catch (LockstepException e) {
      return missing(name, String.valueOf(e.getMessage()));
    } catch (LinkageError e) {
      return missing(name, "%s does not load (%s). Install it again.".formatted(name, e));
    }
  }

  /** Whether it has a version, all of numbers, that comes before this one. */
  public boolean isOlderThan(String other) {
    return version != null && Version.parse(version).compareTo(Version.parse(other)) < 0;
  }
}
