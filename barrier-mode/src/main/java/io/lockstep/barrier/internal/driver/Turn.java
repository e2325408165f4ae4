package io.lockstep.barrier.internal.driver;

import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.util.Deadline;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.spark.TaskContext;

/** The right to run a stage on the ranks, which threads get in the order that they asked. */
final class Turn {
  /** Ends the turn when closed. */
  interface Held extends AutoCloseable {
    @Override
    void close();
  }

  private final ReentrantLock lock = new ReentrantLock(true);
  private volatile String holder = "";

  Held take(String description, Deadline deadline) {
    if (TaskContext.get() != null) {
      throw new LockstepException(
          "'%s' was called inside a task, but only the driver can start an operation. On a rank, use the communicator."
              .formatted(description));
    }
    try {
      if (!lock.tryLock(deadline.remaining().toNanos(), TimeUnit.NANOSECONDS)) {
        throw new SchedulingException(
            "'%s' waited %s for its turn behind %s. Operations on one SparkContext run one at a time: wait for that one, or raise %s."
                .formatted(description, deadline, holder, Settings.SCHEDULING_TIMEOUT.key()));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LockstepException(
          "The driver's thread was interrupted before '%s' began.".formatted(description), e);
    }
    holder = "'%s' of thread %s".formatted(description, Thread.currentThread().getName());
    return lock::unlock;
  }
}
