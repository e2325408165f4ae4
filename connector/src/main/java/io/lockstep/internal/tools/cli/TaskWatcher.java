package io.lockstep.internal.tools.cli;

import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.util.Deadline;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorMetricsUpdate;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/** Adds up what Spark's tasks shuffled, and reports progress when a stage takes long. */
final class TaskWatcher extends SparkListener {
  private static final Duration QUIET_TIME = Duration.ofSeconds(8);

  private final SparkContext context;
  private final PrintWriter progress;
  private final AtomicLong shuffleBytes = new AtomicLong();

  // Only Spark's listener thread touches these.
  private Deadline quiet = Deadline.after(QUIET_TIME);
  private int tasks;
  private int done;

  TaskWatcher(SparkContext context, PrintWriter progress) {
    this.context = context;
    this.progress = progress;
    context.addSparkListener(this);
  }

  long shuffleBytes() {
    try {
      context.listenerBus().waitUntilEmpty();
    } catch (TimeoutException e) {
      throw new LockstepException(
          "Spark's task metrics did not arrive. Look for a slow listener in spark.extraListeners.",
          e);
    }
    return shuffleBytes.get();
  }

  @Override
  public void onStageSubmitted(SparkListenerStageSubmitted event) {
    tasks = event.stageInfo().numTasks();
    done = 0;
    quiet = Deadline.after(QUIET_TIME);
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd event) {
    if (event.taskMetrics() != null) {
      shuffleBytes.addAndGet(event.taskMetrics().shuffleWriteMetrics().bytesWritten());
    }
    done += event.taskInfo().successful() ? 1 : 0;
    report();
  }

  /** Heartbeats keep the reports coming while one task reads a large file alone. */
  @Override
  public void onExecutorMetricsUpdate(SparkListenerExecutorMetricsUpdate event) {
    report();
  }

  private void report() {
    if (done < tasks && quiet.hasPassed()) {
      progress.printf("Working: %d of %d parts done%n", done, tasks);
      quiet = Deadline.after(QUIET_TIME);
    }
  }
}
