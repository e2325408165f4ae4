package io.lockstep.core.internal.util;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Function;

/**
 * How Lockstep waits: by polling, so that one loop can watch a socket, a CUDA stream, the peers, a
 * cancellation and a deadline. A short wait only yields. A long one sleeps for an eighth of the
 * time that it has lasted, and at most a millisecond.
 *
 * <p>One thread uses a waiter at a time.
 */
public final class Waiter {
  private static final long YIELD_NANOS = 400_000;
  private static final long MAX_SLEEP_NANOS = 1_000_000;

  private final Runnable check;
  private boolean idle;
  private long idleSince;

  /** {@code check} runs on every idle turn, and ends the wait by throwing. */
  public Waiter(Runnable check) {
    this.check = check;
  }

  /** A waiter that gives up after {@code timeout}, with the given message. */
  public static Waiter limitedTo(Duration timeout, Function<Deadline, String> message) {
    Deadline deadline = Deadline.after(timeout);
    return new Waiter(
        () -> {
          if (deadline.hasPassed()) {
            throw new WaitTimeoutException(message.apply(deadline));
          }
        });
  }

  /** A waiter that runs this one's check and then {@code more}. */
  public Waiter and(Runnable more) {
    return new Waiter(
        () -> {
          check.run();
          more.run();
        });
  }

  /** Call when a poll found nothing to do. Throws if the wait must end. */
  @SuppressWarnings("ThreadPriorityCheck") // With more ranks than cores, spinning starves the peer.
  public void idle() {
    check.run();
    long now = System.nanoTime();
    if (!idle) {
      idle = true;
      idleSince = now;
    }
    long waited = now - idleSince;
    if (waited < YIELD_NANOS) {
      Thread.yield();
    } else {
      LockSupport.parkNanos(Math.min(waited / 8, MAX_SLEEP_NANOS));
    }
  }

  /** Call in place of {@link #idle} after sleeping elsewhere. Throws if the wait must end. */
  public void check() {
    check.run();
  }

  /** Call when a poll got somewhere. */
  public void progressed() {
    idle = false;
  }

  public void until(BooleanSupplier condition) {
    while (!condition.getAsBoolean()) {
      idle();
    }
    progressed();
  }
}
