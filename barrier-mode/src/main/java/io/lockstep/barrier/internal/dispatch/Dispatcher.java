package io.lockstep.barrier.internal.dispatch;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The one way to start work on the ranks. One thread uses it at a time. */
public interface Dispatcher {
  /**
   * Runs the task at each of the stage's places, all at the same time, and returns the results in
   * that order.
   *
   * @throws io.lockstep.barrier.internal.executor.NotStartedException if no task's work began
   */
  <T extends @Nullable Object> List<T> run(Stage stage, StageTask<T> task);
}
