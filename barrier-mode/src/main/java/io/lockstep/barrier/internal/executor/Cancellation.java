package io.lockstep.barrier.internal.executor;

import io.lockstep.core.CommunicatorAbortedException;
import org.apache.spark.TaskContext;

/** The check that every wait in a task polls: by default Spark only flags a killed task. */
record Cancellation(TaskContext task) implements Runnable {
  @Override
  public void run() {
    if (task.isInterrupted()) {
      throw new CommunicatorAbortedException("The Spark job was cancelled.");
    }
  }
}
