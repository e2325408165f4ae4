package io.lockstep.barrier.internal.dispatch;

import io.lockstep.barrier.internal.executor.NotStartedException;
import io.lockstep.barrier.internal.observe.OperationLog;
import io.lockstep.barrier.internal.plan.ExecutorInfo;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.barrier.internal.spark.ExecutorDirectory;
import io.lockstep.barrier.internal.spark.LivenessProbe;
import io.lockstep.barrier.internal.spark.SparkJob;
import io.lockstep.barrier.internal.spark.StartedJobs;
import io.lockstep.core.CollectiveTimeoutException;
import io.lockstep.core.LockstepException;
import io.lockstep.core.RankLostException;
import io.lockstep.core.internal.util.Deadline;
import io.lockstep.core.internal.util.Serialization;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs barrier stages with each task on a chosen executor. One thread uses it at a time. */
public final class BarrierDispatcher implements Dispatcher {
  private static final Logger LOG = LoggerFactory.getLogger(BarrierDispatcher.class);
  private static final Duration TICK = Duration.ofMillis(50);

  /** How long the other ranks get to report after a failure, before they are interrupted. */
  private static final Duration GRACE = Duration.ofMillis(1500);

  /** How long a stage waits for slots before it says so. */
  private static final Duration QUIET_TIME = Duration.ofSeconds(5);

  private final SparkContext context;
  private final ExecutorDirectory directory;
  private final LivenessProbe liveness;
  private final OperationLog operationLog;
  private final CancelWatch cancelWatch;
  private final StartedJobs started = new StartedJobs();
  private long runs;

  public BarrierDispatcher(
      SparkContext context,
      ExecutorDirectory directory,
      LivenessProbe liveness,
      OperationLog operationLog,
      CancelWatch cancelWatch) {
    this.cancelWatch = cancelWatch;
    this.context = context;
    this.directory = directory;
    this.liveness = liveness;
    this.operationLog = operationLog;
    context.addSparkListener(started);
  }

  /**
   * Spark takes a location only as a wish, so a stage with a task in the wrong place is submitted
   * again, until the deadline.
   */
  @Override
  public <T extends @Nullable Object> List<T> run(Stage stage, StageTask<T> task) {
    byte[] serialized = Serialization.toBytes(task, "The function");
    List<Integer> all = IntStream.range(0, stage.places().size()).boxed().toList();
    Map<String, String> properties =
        Map.of(
            "spark.job.description",
            "Lockstep: " + stage.description(),
            "spark.job.interruptOnCancel",
            "true");
    var wait = new SlotWait(stage);
    for (int misses = 0; ; misses++) {
      cancelWatch.check();
      var rdd =
          new BarrierRdd(
              context, stage.description(), stage.places(), stage.snapshot(), serialized, ++runs);
      try (var job = new SparkJob(rdd, all, new OnlyRow(), properties)) {
        Optional<List<T>> results = new Submission<T>(stage, wait).await(job);
        if (results.isPresent()) {
          return results.get();
        }
      }
      wait.check();
      cancelWatch.pause(TICK.multipliedBy(Math.min(misses, 5)));
    }
  }

  public static CollectiveTimeoutException frozen(
      String who, Duration patience, String description) {
    return new CollectiveTimeoutException(
        ("'%s' timed out: %s has not answered the driver for %s. See whether its process is frozen, cut off or collecting"
                + " garbage, or raise %s. If it stays silent, the next operation replaces it.")
            .formatted(description, who, Deadline.after(patience), Settings.TIMEOUT.key()));
  }

  private record OnlyRow() implements SparkJob.Task<byte[]> {
    @Override
    public byte[] run(Iterator<byte[]> rows) {
      return rows.next();
    }
  }

  /** A stage's wait for its slots, over all of its submissions. */
  private final class SlotWait {
    private final Stage stage;
    private final Deadline quiet = Deadline.after(QUIET_TIME);
    private @Nullable ExecutorInfo full;
    private boolean announced;

    SlotWait(Stage stage) {
      this.stage = stage;
    }

    void check() {
      if (stage.scheduling().hasPassed()) {
        throw new SchedulingException(
            "Spark did not schedule '%s' within %s. %s Let those jobs finish, or raise %s."
                .formatted(
                    stage.description(),
                    stage.scheduling(),
                    reason(),
                    Settings.SCHEDULING_TIMEOUT.key()));
      }
      if (!announced && quiet.hasPassed()) {
        announced = true;
        LOG.warn(
            "'{}' is waiting for slots, for at most {}. {}",
            stage.description(),
            stage.scheduling(),
            reason());
      }
    }

    private String reason() {
      List<String> busy = directory.busyStages();
      return "Its %d tasks must start together, each on its own rank's executor, and %s%s."
          .formatted(
              stage.places().size(),
              full == null ? "other jobs hold the slots" : "other jobs keep " + full + " full",
              busy.isEmpty() ? "" : ": " + String.join(", ", busy.stream().limit(5).toList()));
    }
  }

  /** Follows one submission of a stage to its end. */
  private final class Submission<T extends @Nullable Object> {
    private final Stage stage;
    private final List<ExecutorInfo> places;
    private final SlotWait wait;
    private final Map<Integer, T> results = new TreeMap<>();
    private final Map<Integer, Throwable> failures = new TreeMap<>();
    private @Nullable Deadline grace;

    Submission(Stage stage, SlotWait wait) {
      this.stage = stage;
      this.places = stage.places();
      this.wait = wait;
    }

    /** The results in order; empty if a task was misplaced, in which case no rank began. */
    Optional<List<T>> await(SparkJob job) {
      while (results.size() + failures.size() < places.size()
          && (grace == null || !grace.hasPassed())) {
        SparkJob.Event event = job.next(TICK).orElse(null);
        if (event instanceof SparkJob.Result result) {
          if (!take(result.index(), Serialization.fromBytes(result.bytes()))) {
            return Optional.empty();
          }
        } else if (event instanceof SparkJob.Aborted aborted) {
          if (aborted.wasTurnedAway()) {
            throw new NotStartedException(
                "An executor was shutting down as '%s' began.".formatted(stage.description()),
                aborted.error());
          }
          throw explain(aborted);
        } else {
          watch(!results.isEmpty() || !failures.isEmpty() || started.contains(job.id()));
        }
      }
      if (!failures.isEmpty()) {
        throw RootCause.of(failures, places);
      }
      return Optional.of(new ArrayList<>(results.values()));
    }

    @SuppressWarnings({
      "unchecked",
      "NullAway"
    }) // The value is what this stage's own task returned.
    private boolean take(int index, Report report) {
      if (stage.kind() == Stage.Kind.RUN) {
        operationLog.add(
            stage.snapshot().settings(),
            stage.describe(index),
            report.spans(),
            report.droppedSpans());
      }
      if (report.outcome() instanceof Outcome.Done done) {
        results.put(index, (T) done.value());
      } else if (report.outcome() instanceof Outcome.Failed failed) {
        failures.put(index, failed.error());
        grace = grace == null ? Deadline.after(GRACE) : grace;
      } else {
        wait.full = places.get(index);
        return false;
      }
      return true;
    }

    private void watch(boolean begun) {
      if (context.isStopped()) {
        throw stopped(null);
      }
      cancelWatch.check();
      if (!begun) {
        Optional<Integer> gone = gone();
        if (gone.isPresent()) {
          throw new NotStartedException(
              "Lost %s before '%s' began."
                  .formatted(stage.describe(gone.get()), stage.description()),
              null);
        }
        wait.check();
      }
      List<Integer> pending = pending();
      List<Integer> silent =
          pending.stream()
              .filter(
                  task -> liveness.silence(places.get(task).id()).compareTo(stage.patience()) > 0)
              .toList();
      boolean aRankWillTell =
          begun && stage.kind() == Stage.Kind.RUN && silent.size() < pending.size();
      if (!silent.isEmpty() && failures.isEmpty() && !aRankWillTell) {
        throw frozen(stage.describe(silent.get(0)), stage.patience(), stage.description());
      }
    }

    private List<Integer> pending() {
      return IntStream.range(0, places.size())
          .filter(task -> !results.containsKey(task) && !failures.containsKey(task))
          .boxed()
          .toList();
    }

    /** Tasks report their own failures, so Spark gives up only on a loss or a cancellation. */
    private LockstepException explain(SparkJob.Aborted aborted) {
      Throwable error = aborted.error();
      if (context.isStopped()) {
        return stopped(error);
      }
      Optional<Integer> gone = gone();
      if (gone.isPresent()) {
        noteLost(
            gone.get(),
            "Lost %s during '%s'. Its executor's log should say why."
                .formatted(stage.describe(gone.get()), stage.description()),
            error);
      } else if (aborted.lostABarrierTask()) {
        noteLost(
            pending().get(0),
            "Spark lost a rank's task during '%s'. %s"
                .formatted(stage.description(), error.getMessage()),
            error);
      } else {
        // A cancelled job must stay cancelled, though its ranks may have met something retryable.
        failures.values().removeIf(RootCause::isRetryable);
      }
      return failures.isEmpty()
          ? new LockstepException(
              "Spark ended '%s': %s".formatted(stage.description(), error.getMessage()), error)
          : RootCause.of(failures, places);
    }

    private void noteLost(int task, String message, Throwable sparks) {
      var lost = new RankLostException(message);
      lost.addSuppressed(sparks);
      failures.putIfAbsent(task, lost);
    }

    private LockstepException stopped(@Nullable Throwable error) {
      return new LockstepException(
          "The SparkContext was stopped during '%s'.".formatted(stage.description()), error);
    }

    private Optional<Integer> gone() {
      Set<String> ids = directory.ids();
      return IntStream.range(0, places.size())
          .boxed()
          .filter(task -> !ids.contains(places.get(task).id()))
          .findFirst();
    }
  }
}
