package io.lockstep.internal.sql;

import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.MemoryLimitException;
import java.util.concurrent.atomic.AtomicLong;

/** A share of the heap that this JVM's groups may take, all queries together. Thread-safe. */
final class HeapLease implements AutoCloseable {
  /** Less than the 40% that Spark by default leaves outside its own accounts. */
  private static final double DEFAULT_SHARE = 0.3;

  private static final AtomicLong ALL = new AtomicLong();

  private final long budget;
  private long own;
  private boolean closed;

  HeapLease(Settings settings) {
    budget =
        settings
            .find(Settings.SQL_MEMORY)
            .orElse((long) (DEFAULT_SHARE * Runtime.getRuntime().maxMemory()));
  }

  /** Call it before allocating. A negative number gives bytes back. */
  synchronized void take(long bytes) {
    if (closed) {
      return;
    }
    own += bytes;
    if (ALL.addAndGet(bytes) > budget && bytes > 0) {
      throw new MemoryLimitException(
          "The groups outgrew an executor's budget of %d bytes. Raise %s, or the executors' memory."
              .formatted(budget, Settings.SQL_MEMORY.key()));
    }
  }

  @Override
  public synchronized void close() {
    take(-own);
    closed = true;
  }
}
