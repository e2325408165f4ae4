package io.lockstep.core.internal.embedded;

import io.lockstep.core.internal.memory.Region;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** A link between threads. The reader copies straight out of the writer's memory. */
final class MemoryLink implements DataLink {
  private final Offer outgoing;
  private final Offer incoming;

  private MemoryLink(Offer outgoing, Offer incoming) {
    this.outgoing = outgoing;
    this.incoming = incoming;
  }

  static List<DataLink> pair() {
    var up = new Offer();
    var down = new Offer();
    return List.of(new MemoryLink(up, down), new MemoryLink(down, up));
  }

  @Override
  public long write(Region bytes) {
    return outgoing.offer(bytes);
  }

  @Override
  public long read(Region bytes) {
    return incoming.take(bytes);
  }

  @Override
  public void close() {
    outgoing.withdraw();
  }

  /** One direction. The lock is held during a copy, so that a writer that fails can withdraw. */
  private static final class Offer {
    private static final long STEP_BYTES = 4 << 20;

    private final ReentrantLock lock = new ReentrantLock();
    private volatile @Nullable Region untaken;

    /** Only the writer touches this. */
    private boolean offered;

    long offer(Region bytes) {
      if (!offered) {
        offered = true;
        untaken = bytes;
      } else if (untaken == null) {
        offered = false;
        return bytes.length();
      }
      return 0;
    }

    long take(Region into) {
      if (untaken == null) {
        return 0;
      }
      lock.lock();
      try {
        Region from = untaken;
        if (from == null) {
          return 0;
        }
        Region step = from.piece(0, Math.min(into.length(), STEP_BYTES));
        step.copyTo(into);
        untaken = step.equals(from) ? null : from.piece(step.length(), Long.MAX_VALUE);
        return step.length();
      } finally {
        lock.unlock();
      }
    }

    void withdraw() {
      lock.lock();
      try {
        untaken = null;
      } finally {
        lock.unlock();
      }
    }
  }
}
