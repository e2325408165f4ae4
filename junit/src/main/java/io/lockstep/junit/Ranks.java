package io.lockstep.junit;

import io.lockstep.core.Communicator;
import io.lockstep.core.internal.comm.ThreadWorlds;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Communicators on threads of this JVM, with no Spark and no GPU. A test gets them as a parameter,
 * through {@link WithRanks}. What a rank throws, a failed assertion too, is thrown to the test, and
 * the next run works again.
 */
public final class Ranks {
  /** What each rank computes. */
  @FunctionalInterface
  public interface Task<T extends @Nullable Object> {
    /** Does this rank's work. The communicator is valid until this returns. */
    T call(Communicator comm) throws Exception;
  }

  /** What each rank does and asserts. */
  @FunctionalInterface
  public interface Check {
    /** Does this rank's work. The communicator is valid until this returns. */
    void run(Communicator comm) throws Exception;
  }

  private final ThreadWorlds worlds;
  private final Duration timeout;

  Ranks(ThreadWorlds worlds, Duration timeout) {
    this.worlds = worlds;
    this.timeout = timeout;
  }

  /** Runs a task on every rank, and returns the results in rank order. */
  public synchronized <T extends @Nullable Object> List<T> run(Task<T> task) {
    return worlds.run(timeout, task::call);
  }

  /** Runs a task that has no result on every rank. */
  public void check(Check check) {
    run(
        comm -> {
          check.run(comm);
          return true;
        });
  }
}
