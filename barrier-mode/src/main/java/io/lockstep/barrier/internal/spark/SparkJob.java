package io.lockstep.barrier.internal.spark;

import io.lockstep.core.LockstepException;
import java.io.Serializable;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SimpleFutureAction;
import org.apache.spark.SparkContext;
import org.apache.spark.rdd.RDD;
import scala.concurrent.ExecutionContext;
import scala.runtime.AbstractFunction1;
import scala.runtime.BoxedUnit;

/**
 * A Spark job whose results the driver takes one by one, as they come. They are bytes, so that it
 * makes no difference which serializer Spark is set to. Closing the job cancels what is left of it.
 */
public final class SparkJob implements AutoCloseable {
  /** What a task does with its partition. */
  public interface Task<T> extends Serializable {
    byte[] run(Iterator<T> rows);
  }

  /** Something that has happened to the job. */
  public sealed interface Event {}

  /**
   * Spark has accepted this attempt's result, for the partition at this place in the job's list.
   */
  @SuppressWarnings("ArrayRecordComponent")
  public record Result(int index, byte[] bytes) implements Event {}

  /** Spark has given the job up. */
  public record Aborted(Throwable error) implements Event {
    /**
     * Whether a task went to an executor that was shutting down, and so never ran. Spark still
     * lists that executor, and passes on the reason only as text.
     */
    public boolean wasTurnedAway() {
      return String.valueOf(error.getMessage())
          .contains("RejectedExecutionException: Task org.apache.spark.executor.Executor$");
    }

    /** Whether one task of a barrier stage failed or was killed, which again only the text says. */
    public boolean lostABarrierTask() {
      return String.valueOf(error.getMessage()).contains("failed barrier ResultStage");
    }
  }

  private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();
  private final SimpleFutureAction<BoxedUnit> action;
  private int resultsLeft;

  /** Submits the job, with these local properties added to the thread's own. */
  public <T> SparkJob(
      RDD<T> rdd, List<Integer> partitions, Task<T> task, Map<String, String> properties) {
    SparkContext context = rdd.context();
    resultsLeft = partitions.size();
    Properties own = context.getLocalProperties();
    Properties added = (Properties) own.clone();
    added.putAll(properties);
    context.setLocalProperties(added);
    try {
      action =
          context.submitJob(
              rdd,
              new Runner<>(task),
              Scala.seq(List.<Object>copyOf(partitions)),
              (index, bytes) -> note(new Result((Integer) index, bytes)),
              () -> BoxedUnit.UNIT);
    } finally {
      context.setLocalProperties(own);
    }
    action.onComplete(
        end -> end.isSuccess() ? BoxedUnit.UNIT : note(new Aborted(end.failed().get())),
        ExecutionContext.fromExecutor(Runnable::run));
  }

  public int id() {
    return (Integer) action.jobIds().head();
  }

  /** The next event, unless none comes in this time. */
  public Optional<Event> next(Duration patience) {
    try {
      Event event = events.poll(patience.toNanos(), TimeUnit.NANOSECONDS);
      resultsLeft -= event instanceof Result ? 1 : 0;
      return Optional.ofNullable(event);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw interrupted(e);
    }
  }

  /** Why Spark has given the job up, if it has. */
  Optional<Throwable> failure() {
    var end = action.value();
    return end.isDefined() && end.get().isFailure()
        ? Optional.of(end.get().failed().get())
        : Optional.empty();
  }

  static LockstepException interrupted(Exception cause) {
    return new LockstepException(
        "The driver's thread was interrupted, so Lockstep cancelled its job.", cause);
  }

  @Override
  public void close() {
    if (resultsLeft > 0 && !action.isCompleted()) {
      action.cancel();
    }
  }

  private BoxedUnit note(Event event) {
    events.add(event);
    return BoxedUnit.UNIT;
  }

  private static final class Runner<T>
      extends AbstractFunction1<scala.collection.Iterator<T>, byte[]> implements Serializable {
    private static final long serialVersionUID = 1L;
    private final Task<T> task;

    Runner(Task<T> task) {
      this.task = task;
    }

    @Override
    public byte[] apply(scala.collection.Iterator<T> rows) {
      return task.run(Scala.asJava(rows));
    }
  }
}
