package io.lockstep.core.internal.util;

import io.lockstep.core.CommunicatorAbortedException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntFunction;

/** A rank's share of its executor's cores, for host loops. The calling thread is one of them. */
public final class Cores implements AutoCloseable {
  /** On a helper: whether the thread that it works for has been interrupted. */
  private static final ThreadLocal<AtomicBoolean> CALLER_INTERRUPTED =
      ThreadLocal.withInitial(AtomicBoolean::new);

  private final int count;
  private final ExecutorService helpers = Executors.newCachedThreadPool(Threads.named("compute"));

  public Cores(int count) {
    this.count = Math.max(1, count);
  }

  public int count() {
    return count;
  }

  /**
   * For long loops to call now and then. Spark interrupts the task of a cancelled job, and the next
   * operation cannot begin until that task and its helpers have let go of the rank.
   */
  public static void checkInterrupted() {
    if (Thread.currentThread().isInterrupted() || CALLER_INTERRUPTED.get().get()) {
      throw new CommunicatorAbortedException("The rank's thread was interrupted.");
    }
  }

  /** Work on the items from {@code from} up to {@code to}. */
  public interface RangeTask<T> {
    T apply(long from, long to);
  }

  /**
   * Cuts {@code items} into one range per core, none shorter than {@code grain} unless it is the
   * only one, and returns the results in order. No task is left running, even if one throws.
   */
  public <T> List<T> split(long items, long grain, RangeTask<T> task) {
    int ranges = (int) Math.max(1, Math.min(count, items / grain));
    IntFunction<T> range = i -> task.apply(items * i / ranges, items * (i + 1) / ranges);
    if (ranges == 1) {
      return List.of(range.apply(0));
    }
    var interrupted = new AtomicBoolean();
    List<CompletableFuture<T>> running = new ArrayList<>();
    for (int i = 0; i < ranges - 1; i++) {
      int index = i;
      running.add(
          CompletableFuture.supplyAsync(
              () -> {
                CALLER_INTERRUPTED.set(interrupted);
                return range.apply(index);
              },
              helpers));
    }
    running.add(CompletableFuture.supplyAsync(() -> range.apply(ranges - 1), Runnable::run));
    var all = CompletableFuture.allOf(running.toArray(CompletableFuture<?>[]::new));
    try {
      all.get();
    } catch (InterruptedException e) {
      interrupted.set(true);
      Thread.currentThread().interrupt();
    } catch (ExecutionException e) {
      // Thrown below.
    }
    try {
      all.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
    return running.stream().map(CompletableFuture::join).toList();
  }

  @Override
  public void close() {
    Threads.stop(helpers);
  }
}
