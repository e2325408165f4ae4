package io.lockstep.core.internal.natives;

import com.sun.jna.Function;
import com.sun.jna.Platform;
import java.util.Optional;
import org.slf4j.LoggerFactory;

/**
 * Asks Linux for transparent huge pages. Filling fresh memory is mostly page faults, and these need
 * one for 512 ordinary pages. It is only advice: where it cannot be given, nothing else changes.
 */
public final class HugePages {
  public static final long BYTES = 2 << 20;

  private static final int MADV_HUGEPAGE = 14;

  /** Loads JNA at the first large allocation, and not before. */
  private static final class Binding {
    static final Optional<Function> MADVISE = bind();
  }

  private HugePages() {}

  /** Advises on the whole huge pages from an aligned address on. */
  public static void request(long address, long bytes) {
    Binding.MADVISE.ifPresent(
        madvise -> madvise.invokeInt(new Object[] {address, bytes / BYTES * BYTES, MADV_HUGEPAGE}));
  }

  private static Optional<Function> bind() {
    try {
      return Platform.isLinux()
          ? Optional.of(Function.getFunction(Platform.C_LIBRARY_NAME, "madvise"))
          : Optional.empty();
    } catch (LinkageError e) {
      LoggerFactory.getLogger(HugePages.class).debug("Host buffers will use ordinary pages", e);
      return Optional.empty();
    }
  }
}
