package io.lockstep.barrier.internal.driver;

import io.lockstep.barrier.internal.executor.Briefing;
import io.lockstep.barrier.internal.executor.NotStartedException;
import io.lockstep.barrier.internal.plan.ExecutorInfo;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.barrier.internal.spark.ExecutorDirectory;
import io.lockstep.barrier.internal.spark.Job;
import io.lockstep.barrier.internal.spark.StartedJobs;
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
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;

/** Runs barrier stages with each task on a chosen executor. One thread uses it at a time. */
final class Stages {
  private static final Duration TICK = Duration.ofMillis(50);

  /** How long the other ranks get to report after a failure, before they are interrupted. */
  private static final Duration GRACE = Duration.ofMillis(1500);

  private final SparkContext context;
  private final ExecutorDirectory directory;
  private final StartedJobs started = new StartedJobs();
  private long runs;

  Stages(SparkContext context, ExecutorDirectory directory) {
    this.context = context;
    this.directory = directory;
    context.addSparkListener(started);
  }

  /**
   * Runs task i on {@code places.get(i)}. Spark takes a location only as a wish, so a stage with a
   * task in the wrong place is submitted again, until the deadline.
   */
  <T extends @Nullable Object> List<T> run(
      String description,
      List<ExecutorInfo> places,
      Briefing briefing,
      Deadline scheduling,
      StageTask<T> task) {
    byte[] serialized = Serialization.toBytes(task, "The function");
    List<Integer> all = IntStream.range(0, places.size()).boxed().toList();
    Map<String, String> properties =
        Map.of(
            "spark.job.description",
            "Lockstep: " + description,
            "spark.job.interruptOnCancel",
            "true");
    for (int misses = 0; ; misses++) {
      var rdd = new BarrierRdd(context, places, briefing, serialized, ++runs);
      var submission = new Submission<T>(description, places, scheduling);
      try (var job = new Job(rdd, all, new OnlyRow(), properties)) {
        Optional<List<T>> results = submission.await(job);
        if (results.isPresent()) {
          return results.get();
        }
      }
      if (scheduling.hasPassed()) {
        throw submission.unscheduled();
      }
      LockSupport.parkNanos(TICK.multipliedBy(Math.min(misses, 5)).toNanos());
    }
  }

  private record OnlyRow() implements Job.Task<byte[]> {
    @Override
    public byte[] run(Iterator<byte[]> rows) {
      return rows.next();
    }
  }

  /** Follows one submission of a stage to its end. */
  private final class Submission<T extends @Nullable Object> {
    private final String description;
    private final List<ExecutorInfo> places;
    private final Deadline scheduling;
    private final Map<Integer, T> results = new TreeMap<>();
    private final Map<Integer, Throwable> failures = new TreeMap<>();
    private @Nullable Deadline grace;
    private @Nullable ExecutorInfo full;

    Submission(String description, List<ExecutorInfo> places, Deadline scheduling) {
      this.description = description;
      this.places = places;
      this.scheduling = scheduling;
    }

    /** The results in order; empty if a task was misplaced, in which case no rank began. */
    Optional<List<T>> await(Job job) {
      while (results.size() + failures.size() < places.size()
          && (grace == null || !grace.hasPassed())) {
        Job.Event event = job.next(TICK).orElse(null);
        if (event instanceof Job.Result result) {
          if (!take(result.index(), Serialization.fromBytes(result.bytes()))) {
            return Optional.empty();
          }
        } else if (event instanceof Job.Aborted aborted) {
          throw explain(aborted.error());
        } else if (results.isEmpty() && failures.isEmpty() && !started.contains(job.id())) {
          checkStillPossible();
        }
      }
      if (!failures.isEmpty()) {
        throw Verdict.of(failures, places);
      }
      return Optional.of(new ArrayList<>(results.values()));
    }

    SchedulingException unscheduled() {
      return new SchedulingException(
          ("Spark did not schedule '%s' within %s. Its %d tasks must start together, each on its own rank's executor, and %s."
                  + " Let those jobs finish, or raise %s.")
              .formatted(
                  description,
                  scheduling,
                  places.size(),
                  full == null ? "other jobs held the slots" : "other jobs kept " + full + " full",
                  Settings.SCHEDULING_TIMEOUT.key()));
    }

    @SuppressWarnings({
      "unchecked",
      "NullAway"
    }) // The value is what this stage's own task returned.
    private boolean take(int index, Outcome outcome) {
      if (outcome instanceof Outcome.Done done) {
        results.put(index, (T) done.value());
      } else if (outcome instanceof Outcome.Failed failed) {
        failures.put(index, failed.error());
        grace = grace == null ? Deadline.after(GRACE) : grace;
      } else {
        full = places.get(index);
        return false;
      }
      return true;
    }

    private void checkStillPossible() {
      Optional<ExecutorInfo> gone = gone();
      if (gone.isPresent()) {
        throw new NotStartedException(
            "Lost %s before '%s' began.".formatted(gone.get(), description), null);
      }
      if (scheduling.hasPassed()) {
        throw unscheduled();
      }
    }

    /** Tasks report their own failures, so Spark gives up only on a loss or a cancellation. */
    private LockstepException explain(Throwable error) {
      if (context.isStopped()) {
        return new LockstepException(
            "The SparkContext was stopped during '%s'.".formatted(description), error);
      }
      Optional<ExecutorInfo> gone = gone();
      if (gone.isPresent()) {
        var lost =
            new RankLostException(
                "Lost %s during '%s'. Its log should say why.".formatted(gone.get(), description));
        lost.addSuppressed(error);
        failures.put(places.indexOf(gone.get()), lost);
      }
      return failures.isEmpty()
          ? new LockstepException(
              "Spark ended '%s': %s".formatted(description, error.getMessage()), error)
          : Verdict.of(failures, places);
    }

    private Optional<ExecutorInfo> gone() {
      Set<String> ids = directory.ids();
      return places.stream().filter(place -> !ids.contains(place.id())).findFirst();
    }
  }
}
