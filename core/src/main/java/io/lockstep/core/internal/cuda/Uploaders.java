package io.lockstep.core.internal.cuda;

import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.memory.Uploader;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Semaphore;
import jcuda.driver.CUevent;

/**
 * The lanes of a device's loading threads. A thread borrows one for each upload, and not for its
 * whole task, so any number of threads make progress with a fixed amount of pinned memory.
 */
final class Uploaders {
  /** This many threads, copying into pinned memory, fill the bus. */
  private static final int MOST_LANES = 8;

  private final Context context;
  private final Semaphore permits = new Semaphore(MOST_LANES);
  private final Deque<CopyLane> unused = new ConcurrentLinkedDeque<>();

  Uploaders(Context context) {
    this.context = context;
  }

  Uploader open() {
    return new Borrower();
  }

  void close() {
    unused.forEach(CopyLane::close);
    unused.clear();
  }

  private final class Borrower implements Uploader {
    /** The end of this uploader's last copy on each lane. */
    private final Map<CopyLane, CUevent> ends = new HashMap<>();

    @Override
    public void upload(Region from, Region to) {
      if (from.device() != null || to.device() == null || from.bytes() != to.bytes()) {
        throw new IllegalArgumentException("Cannot upload %s to %s.".formatted(from, to));
      }
      context.run(
          () -> {
            context.await("other threads' uploads", permits::tryAcquire);
            try {
              CopyLane lane = unused.pollFirst();
              upload(lane != null ? lane : new CopyLane(context), from, to);
            } finally {
              permits.release();
            }
          });
    }

    private void upload(CopyLane lane, Region from, Region to) {
      try {
        CUevent end = ends.computeIfAbsent(lane, key -> context.newEvent());
        try {
          lane.upload(from, to);
        } finally {
          context.mark(end, lane.stream());
        }
      } finally {
        unused.addFirst(lane);
      }
    }

    @Override
    public void flush() {
      context.run(() -> ends.values().forEach(context::await));
    }

    @Override
    public void close() {
      context.cleanUp(
          () -> {
            try {
              flush();
            } finally {
              ends.values().forEach(context::destroy);
              ends.clear();
            }
          });
    }
  }
}
