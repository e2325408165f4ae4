package io.lockstep.core.internal.util;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;

/** Lockstep's own threads: daemons whose names start with {@code lockstep-}. */
public final class Threads {
  private static final long STOP_SECONDS = 10;

  private Threads() {}

  public static ThreadFactory named(String name) {
    return task -> {
      Thread thread = new Thread(task, "lockstep-" + name);
      thread.setDaemon(true);
      return thread;
    };
  }

  /** Lets the pool finish its work, and waits a bounded time for that. */
  public static void stop(ExecutorService pool) {
    pool.shutdown();
    boolean interrupted = Thread.interrupted();
    try {
      pool.awaitTermination(STOP_SECONDS, TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      interrupted = true;
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
