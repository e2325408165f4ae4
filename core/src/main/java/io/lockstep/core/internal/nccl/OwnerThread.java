package io.lockstep.core.internal.nccl;

import io.lockstep.core.internal.cuda.Polling;
import io.lockstep.core.internal.util.Waiter;
import java.util.Queue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The one thread that is ever inside NCCL for a rank. Waking a thread takes longer than a short
 * collective, so both sides poll for a while before they sleep. A caller's waiter stays on the
 * caller's thread, where it can see that thread's task and interrupt.
 */
final class OwnerThread implements AutoCloseable {
  /** NCCL's initialization overflows Java's default. */
  private static final long STACK_BYTES = 16 << 20;

  private static final long ALERT_NANOS = 2_000_000;
  private static final long JOIN_MILLIS = 1000;

  private static final class Job {
    final Consumer<Waiter> work;
    final Thread caller = Thread.currentThread();
    volatile boolean abandoned;
    volatile boolean done;
    volatile @Nullable Throwable failure;

    Job(Consumer<Waiter> work) {
      this.work = work;
    }

    void checkWanted() {
      if (abandoned) {
        throw new CancellationException();
      }
    }
  }

  private final Queue<Job> jobs = new ConcurrentLinkedQueue<>();
  private final Thread thread;
  private volatile boolean closed;

  OwnerThread(String name) {
    thread = new Thread(null, this::serve, "lockstep-" + name, STACK_BYTES);
    thread.setDaemon(true);
    thread.start();
  }

  /**
   * Runs {@code work} on the thread, after all earlier work, and throws what it throws. If {@code
   * waiter} throws first, so does this, at once: the work then ends at its own waiter's next turn.
   */
  void run(Waiter waiter, Consumer<Waiter> work) {
    if (closed) {
      throw new IllegalStateException("The NCCL communicator is closed.");
    }
    var job = new Job(work);
    jobs.add(job);
    LockSupport.unpark(thread);
    try {
      Polling.until(waiter, () -> job.done);
    } finally {
      job.abandoned = true;
    }
    Throwable failure = job.failure;
    if (failure instanceof Error error) {
      throw error;
    } else if (failure instanceof RuntimeException exception) {
      throw exception;
    }
  }

  @Override
  public void close() {
    closed = true;
    LockSupport.unpark(thread);
    try {
      thread.join(JOIN_MILLIS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  @SuppressWarnings("ThreadPriorityCheck") // With few cores, spinning starves the caller.
  private void serve() {
    long lastBusy = System.nanoTime();
    while (!closed || !jobs.isEmpty()) {
      Job job = jobs.poll();
      if (job != null) {
        perform(job);
        lastBusy = System.nanoTime();
      } else if (System.nanoTime() - lastBusy < ALERT_NANOS) {
        Thread.yield();
      } else {
        LockSupport.park(this);
      }
    }
  }

  private static void perform(Job job) {
    try {
      job.checkWanted();
      job.work.accept(new Waiter(job::checkWanted));
    } catch (RuntimeException | Error e) {
      job.failure = e;
    }
    job.done = true;
    LockSupport.unpark(job.caller);
  }
}
