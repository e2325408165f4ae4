package io.lockstep.core.internal.natives;

import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Platform;
import io.lockstep.core.LockstepException;
import org.jspecify.annotations.Nullable;

/** The environment that native libraries see. Java's own is a copy from the start of the JVM. */
public final class LibC {
  interface Functions extends Library {
    @Nullable String getenv(String name);

    int setenv(String name, String value, int overwrite);
  }

  private LibC() {}

  public static synchronized @Nullable String variable(String name) {
    return functions().getenv(name);
  }

  public static synchronized void setVariable(String name, String value) {
    // A write races with every native thread that reads the environment, so skip needless ones.
    if (!value.equals(variable(name)) && functions().setenv(name, value, 1) != 0) {
      throw new LockstepException(
          "Cannot set the environment variable '%s' (errno %d). Set it before the JVM starts."
              .formatted(name, Native.getLastError()));
    }
  }

  private static Functions functions() {
    return Native.load(Platform.C_LIBRARY_NAME, Functions.class);
  }
}
