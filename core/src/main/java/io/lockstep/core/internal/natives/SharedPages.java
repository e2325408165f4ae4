package io.lockstep.core.internal.natives;

import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Platform;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.LoggerFactory;

/**
 * Host memory that another process of this user can map too, by opening the descriptor under {@code
 * /proc}. It is a file with no name, so it needs no room in {@code /dev/shm} and cannot be left
 * behind.
 *
 * @param serial tells it from earlier pages that had the same descriptor
 */
public record SharedPages(long serial, int descriptor, long address, long bytes) {
  private static final int MFD_CLOEXEC = 1;
  private static final int PROT_READ_WRITE = 3;
  private static final int MAP_SHARED = 1;
  private static final AtomicLong SERIALS = new AtomicLong();

  interface Functions extends Library {
    int memfd_create(String name, int flags);

    int ftruncate(int descriptor, long bytes);

    long mmap(long address, long bytes, int protection, int flags, int descriptor, long offset);

    int munmap(long address, long bytes);

    int close(int descriptor);
  }

  /** Loads JNA at the first use, and not before. */
  private static final class Binding {
    static final Functions C = Native.load(Platform.C_LIBRARY_NAME, Functions.class);
  }

  /** Empty if the system offers no such memory, or no more of it. */
  public static Optional<SharedPages> create(long bytes) {
    int descriptor;
    try {
      descriptor = Binding.C.memfd_create("lockstep", MFD_CLOEXEC);
    } catch (LinkageError e) {
      LoggerFactory.getLogger(SharedPages.class).debug("Host buffers will not be shared", e);
      return Optional.empty();
    }
    if (descriptor < 0) {
      return Optional.empty();
    }
    long address =
        Binding.C.ftruncate(descriptor, bytes) == 0
            ? Binding.C.mmap(0, bytes, PROT_READ_WRITE, MAP_SHARED, descriptor, 0)
            : -1;
    if (address == -1) {
      Binding.C.close(descriptor);
      return Optional.empty();
    }
    return Optional.of(new SharedPages(SERIALS.incrementAndGet(), descriptor, address, bytes));
  }

  /** Frees the memory at once, even if another process still has it mapped. */
  public void free() {
    Binding.C.munmap(address, bytes);
    Binding.C.ftruncate(descriptor, 0);
    Binding.C.close(descriptor);
  }
}
