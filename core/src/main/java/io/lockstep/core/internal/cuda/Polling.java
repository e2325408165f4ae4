package io.lockstep.core.internal.cuda;

import io.lockstep.core.internal.util.Waiter;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Waits for a GPU. Left to itself a {@link Waiter} oversleeps by up to an eighth, which would come
 * straight off a kernel's or a collective's bandwidth. This one is late by at most about 3%.
 */
public final class Polling {
  private static final long YIELD_NANOS = 5_000_000;
  private static final long MAX_SLEEP_NANOS = 1_000_000;

  private Polling() {}

  /** Returns when the condition holds, or throws what the waiter's check throws. */
  public static void until(Waiter waiter, BooleanSupplier condition) {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      waiter.progressed();
      waiter.idle();
      long waited = System.nanoTime() - start;
      if (waited > YIELD_NANOS) {
        LockSupport.parkNanos(Math.min(waited / 64, MAX_SLEEP_NANOS));
      }
    }
    waiter.progressed();
  }
}
