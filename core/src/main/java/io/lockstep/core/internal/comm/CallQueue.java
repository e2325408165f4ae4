package io.lockstep.core.internal.comm;

import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.util.Deadline;
import io.lockstep.core.internal.util.Waiter;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs a rank's calls one at a time, in order. Whoever holds the turn runs the oldest: the progress
 * thread, or a blocking caller, which thus pays for no hand-over. Futures complete within the turn,
 * so they are done before a later call returns; the lock is reentrant for their callbacks' calls.
 */
final class CallQueue {
  private final Queue<Entry<?>> waiting = new ConcurrentLinkedQueue<>();
  private final ReentrantLock turn = new ReentrantLock();
  private final Executor progress;
  private final Duration timeout;

  /** Set while a future's callbacks run. They are the only part of a turn with no deadline. */
  private volatile @Nullable Deadline callbacks;

  CallQueue(Executor progress, Duration timeout) {
    this.progress = progress;
    this.timeout = timeout;
  }

  <T> CompletableFuture<T> submit(Supplier<T> work) {
    var entry = new Entry<>(work);
    waiting.add(entry);
    progress.execute(
        () -> {
          turn.lock();
          runThrough(entry);
        });
    return entry.future;
  }

  /** Runs the work after all that came before, and throws what it throws. */
  <T> T runNow(Supplier<T> work) {
    var entry = new Entry<>(work);
    waiting.add(entry);
    if (!turn.tryLock()) {
      new Waiter(this::checkCallbacks).until(turn::tryLock);
    }
    runThrough(entry);
    if (entry.error instanceof Error error) {
      throw error;
    } else if (entry.error instanceof RuntimeException exception) {
      throw exception;
    }
    return entry.future.join();
  }

  /** Runs the oldest calls up to this one, and gives up the turn. */
  private void runThrough(Entry<?> last) {
    try {
      while (!last.started) {
        waiting.remove().run();
      }
    } finally {
      turn.unlock();
    }
  }

  private void checkCallbacks() {
    Deadline deadline = callbacks;
    if (deadline != null && deadline.hasPassed()) {
      throw new LockstepException(
          ("A callback on a collective's future has held up this rank's later calls for %s. Attach"
                  + " callbacks that block with thenRunAsync or its like.")
              .formatted(deadline));
    }
  }

  private final class Entry<T> {
    final Supplier<T> work;
    final CompletableFuture<T> future = new CompletableFuture<>();
    boolean started;
    @Nullable Throwable error;

    Entry(Supplier<T> work) {
      this.work = work;
    }

    void run() {
      started = true;
      Runnable completion;
      try {
        T result = work.get();
        completion = () -> future.complete(result);
      } catch (RuntimeException | Error e) {
        error = e;
        completion = () -> future.completeExceptionally(e);
      }
      Deadline outer = callbacks;
      callbacks = Deadline.after(timeout);
      completion.run();
      callbacks = outer;
    }
  }
}
