package io.lockstep.barrier.internal.driver;

import io.lockstep.barrier.internal.executor.Briefing;
import io.lockstep.barrier.internal.executor.ExecutorState;
import io.lockstep.barrier.internal.executor.NotStartedException;
import io.lockstep.barrier.internal.executor.RankJob;
import io.lockstep.barrier.internal.plan.ExecutorInfo;
import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.barrier.internal.plan.Plan;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.barrier.internal.spark.ExecutorDirectory;
import io.lockstep.core.LockstepException;
import io.lockstep.core.RankLostException;
import io.lockstep.core.internal.memory.LiveBuffers;
import io.lockstep.core.internal.net.UnreachablePeerException;
import io.lockstep.core.internal.util.Deadline;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A SparkContext's ranks, as the driver sees them. Thread-safe: operations take turns. */
public final class Cluster {
  private static final Logger LOG = LoggerFactory.getLogger(Cluster.class);
  private static final Map<SparkContext, Cluster> BY_CONTEXT = new ConcurrentHashMap<>();

  /** Freeing is never worth a long wait, since any later task frees too. */
  private static final Duration SWEEP_TIME = Duration.ofSeconds(2);

  /** Gives Spark a moment to notice a loss that the ranks saw first. */
  private static final Duration RETRY_PAUSE = Duration.ofMillis(300);

  private record Connection(Layout layout, Settings settings) {}

  private final SparkContext context;
  private final String id = UUID.randomUUID().toString();
  private final ExecutorDirectory directory;
  private final OwnerTable owners = new OwnerTable();
  private final Set<String> logged = ConcurrentHashMap.newKeySet();
  private volatile @Nullable Settings lastSettings;

  // The rest is guarded by the turn.
  private final Turn turn = new Turn();
  private final Muster muster;
  private final Stages stages;
  private @Nullable Connection connection;
  private long generations;

  private Cluster(SparkContext context) {
    this.context = context;
    directory = new ExecutorDirectory(context);
    muster = new Muster(context, directory);
    stages = new Stages(context, directory);
    context.addSparkListener(
        new SparkListener() {
          @Override
          public void onApplicationEnd(SparkListenerApplicationEnd end) {
            BY_CONTEXT.remove(context);
            ExecutorState.stop(id);
          }
        });
  }

  public static Cluster of(SparkContext context) {
    checkRunning(context);
    return BY_CONTEXT.computeIfAbsent(context, Cluster::new);
  }

  public SparkContext context() {
    return context;
  }

  /** What a task must tell its executor. */
  public Briefing briefing(Settings settings) {
    lastSettings = settings;
    return new Briefing(id, settings, owners.snapshot());
  }

  /**
   * Runs a job on every rank, in one barrier stage, and returns the results in rank order.
   *
   * @param prepare gets the ranks that will run the job, loads what they lack, and returns the job.
   *     It runs outside the turn, so it may run other jobs; and again if the ranks change.
   */
  public <T extends @Nullable Object> List<T> run(
      Settings settings, String description, Retry retry, Function<Layout, RankJob<T>> prepare) {
    return retrying(
        settings,
        description,
        retry,
        layout -> runOn(layout, settings, description, prepare.apply(layout)));
  }

  /**
   * Runs one of Lockstep's own jobs, which ends with the same result on every rank. It is retried
   * after a loss, and only one copy of the result goes to the driver.
   */
  public <T> T reduce(Settings settings, String description, Function<Layout, RankJob<T>> prepare) {
    return this.<List<T>>run(
            settings,
            description,
            Retry.AFTER_LOSS,
            layout -> {
              RankJob<T> job = prepare.apply(layout);
              return (rank, comm) -> {
                T result = job.run(rank, comm);
                return comm.rank() == 0 ? List.of(result) : List.of();
              };
            })
        .get(0)
        .get(0);
  }

  /** Runs an action on the driver, such as a load, with the ranks up. Again if they change. */
  public <T> T withRanks(Settings settings, String description, Function<Layout, T> action) {
    return retrying(
        settings, description, Retry.AFTER_LOSS, layout -> Optional.of(action.apply(layout)));
  }

  private <T> T retrying(
      Settings settings, String description, Retry retry, Function<Layout, Optional<T>> attempt) {
    settings.warnings().stream().filter(logged::add).forEach(LOG::warn);
    int failures = 0;
    while (true) {
      Layout layout = null;
      try {
        layout = layout(settings, description);
        Optional<T> result = attempt.apply(layout);
        if (result.isPresent()) {
          return result.get();
        }
      } catch (NotStartedException | UnreachablePeerException | RankLostException e) {
        boolean mayHaveStarted = layout != null && e instanceof RankLostException;
        if ((mayHaveStarted && retry == Retry.IF_NOT_STARTED)
            || ++failures > settings.get(Settings.MAX_RETRIES)) {
          throw e;
        }
        LOG.warn("Trying '{}' again on a new communicator. {}", description, e.getMessage());
        LockSupport.parkNanos(RETRY_PAUSE.multipliedBy(failures).toNanos());
      }
    }
  }

  /** An id for data on the ranks. It is freed by {@link #free}, or some time after its owner. */
  public long own(Object owner, String description) {
    return owners.add(owner, description);
  }

  /**
   * Frees an owner's data: now if the executors have a slot to spare, or else at their next task.
   */
  public void free(long owner) {
    freeLater(owner);
    Settings settings = lastSettings;
    if (settings == null || context.isStopped()) {
      return;
    }
    if (context.isLocal()) {
      ExecutorState.of(briefing(settings));
      return;
    }
    try (var unused = turn.take("free memory", Deadline.after(Duration.ZERO))) {
      onEachExecutor(
          "free memory", settings, Deadline.after(SWEEP_TIME), (state, index, run) -> true);
    } catch (LockstepException e) {
      LOG.debug("Memory will be freed at the executors' next task", e);
    }
  }

  /** Frees an owner's data at the executors' next task. */
  public void freeLater(long owner) {
    owners.remove(owner);
  }

  /** What is allocated on each executor. */
  public Map<ExecutorInfo, List<LiveBuffers>> liveBuffers(Settings settings) {
    Deadline deadline = Deadline.after(settings.get(Settings.SCHEDULING_TIMEOUT));
    try (var unused = turn.take("list buffers", deadline)) {
      return onEachExecutor(
          "list buffers", settings, deadline, (state, index, run) -> state.liveBuffers());
    }
  }

  /** The communicator as it is, or a new one if it has failed or the executors have changed. */
  private Layout layout(Settings settings, String description) {
    checkRunning(context);
    Deadline deadline = Deadline.after(settings.get(Settings.SCHEDULING_TIMEOUT));
    try (var unused = turn.take(description, deadline)) {
      if (connection == null
          || !connection.settings().bootstrapsLike(settings)
          || executorsDifferFrom(connection.layout())) {
        connection = null;
        List<ExecutorInfo> executors = muster.executors(deadline);
        connection = new Connection(bootstrap(executors, settings), settings);
        logOnce(connection.layout().plan());
      }
      return connection.layout();
    }
  }

  private Layout bootstrap(List<ExecutorInfo> executors, Settings settings) {
    try {
      return Bootstrap.run(
          stages,
          executors,
          briefing(settings),
          ++generations,
          Deadline.after(settings.get(Settings.SCHEDULING_TIMEOUT)));
    } catch (LockstepException e) {
      try {
        onEachExecutor(
            "stop listening",
            settings,
            Deadline.after(SWEEP_TIME),
            (state, index, run) -> {
              state.joining().close();
              return true;
            });
      } catch (LockstepException alsoFailed) {
        e.addSuppressed(alsoFailed);
      }
      throw e;
    }
  }

  /** Empty if another thread has replaced the communicator meanwhile. */
  private <T extends @Nullable Object> Optional<List<T>> runOn(
      Layout layout, Settings settings, String description, RankJob<T> job) {
    Deadline deadline = Deadline.after(settings.get(Settings.SCHEDULING_TIMEOUT));
    long generation = layout.generation();
    long[] tokens = layout.tokens().stream().mapToLong(Long::longValue).toArray();
    StageTask<T> task =
        (state, rank, run) ->
            state
                .rank(tokens[rank])
                .orElseThrow(() -> new NotStartedException("Rank " + rank + " has ended.", null))
                .run(generation, run, settings, job);
    try (var unused = turn.take(description, deadline)) {
      if (connection == null || connection.layout().generation() != generation) {
        return Optional.empty();
      }
      try {
        return Optional.of(
            stages.run(
                description,
                layout.executorOfEachRank(),
                briefing(settings),
                Deadline.after(deadline.length()),
                task));
      } catch (LockstepException e) {
        connection = null;
        throw e;
      }
    }
  }

  private <T> Map<ExecutorInfo, T> onEachExecutor(
      String description, Settings settings, Deadline deadline, StageTask<T> task) {
    List<ExecutorInfo> executors = directory.ready();
    Map<ExecutorInfo, T> results = new LinkedHashMap<>();
    if (!executors.isEmpty()) {
      stages
          .run(description, executors, briefing(settings), deadline, task)
          .forEach(result -> results.put(executors.get(results.size()), result));
    }
    return results;
  }

  private boolean executorsDifferFrom(Layout layout) {
    List<ExecutorInfo> executors = layout.executors();
    Set<String> ids = directory.ids();
    boolean sameIds =
        ids.size() == executors.size()
            && executors.stream().allMatch(each -> ids.contains(each.id()));
    return !sameIds && !directory.ready().equals(executors);
  }

  private void logOnce(Plan plan) {
    String choice = "Lockstep uses the %s backend: %s".formatted(plan.backend(), plan.reason());
    if (logged.add(choice)) {
      if (plan.leavesGpusIdle()) {
        LOG.warn("The GPUs that Spark assigned go unused. {}", choice);
      } else {
        LOG.info(choice);
      }
    }
  }

  private static void checkRunning(SparkContext context) {
    if (context.isStopped()) {
      throw new LockstepException(
          "The SparkContext has been stopped, and Lockstep's ranks with it. Start a new session.");
    }
  }
}
