package io.lockstep.core.internal.util;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntFunction;

/** A rank's share of its executor's cores, for host loops. The calling thread is one of them. */
public final class Cores implements AutoCloseable {
  private final int count;
  private final ExecutorService helpers = Executors.newCachedThreadPool(Threads.named("compute"));

  public Cores(int count) {
    this.count = Math.max(1, count);
  }

  public int count() {
    return count;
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
    List<CompletableFuture<T>> running = new ArrayList<>();
    for (int i = 0; i < ranges; i++) {
      int index = i;
      running.add(
          CompletableFuture.supplyAsync(
              () -> range.apply(index), i == ranges - 1 ? Runnable::run : helpers));
    }
    try {
      CompletableFuture.allOf(running.toArray(CompletableFuture<?>[]::new)).join();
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
