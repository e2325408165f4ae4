package io.lockstep.barrier.internal.driver;

import io.lockstep.barrier.internal.dispatch.BarrierDispatcher;
import io.lockstep.barrier.internal.dispatch.CancelWatch;
import io.lockstep.barrier.internal.dispatch.Dispatcher;
import io.lockstep.barrier.internal.dispatch.Stage;
import io.lockstep.barrier.internal.dispatch.StageTask;
import io.lockstep.barrier.internal.executor.DriverSnapshot;
import io.lockstep.barrier.internal.executor.ExecutorState;
import io.lockstep.barrier.internal.executor.NotStartedException;
import io.lockstep.barrier.internal.executor.RankJob;
import io.lockstep.barrier.internal.observe.OperationLog;
import io.lockstep.barrier.internal.plan.ExecutorInfo;
import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.barrier.internal.plan.Plan;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.barrier.internal.spark.ExecutorDirectory;
import io.lockstep.barrier.internal.spark.LivenessProbe;
import io.lockstep.core.CollectiveTimeoutException;
import io.lockstep.core.FatalGpuException;
import io.lockstep.core.LockstepException;
import io.lockstep.core.RankLostException;
import io.lockstep.core.internal.memory.LiveBuffers;
import io.lockstep.core.internal.util.Deadline;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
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

  /** The first retry starts at once, and each later one waits this much longer. */
  private static final Duration RETRY_PAUSE = Duration.ofMillis(300);

  /** How often an operation may find, before any of its work, that the executors have changed. */
  private static final int MAX_FALSE_STARTS = 8;

  private record Connection(Layout layout, Settings settings) {}

  private final SparkContext context;
  private final String id = UUID.randomUUID().toString();
  private final ExecutorDirectory directory;
  private final OwnerTable owners = new OwnerTable();
  private final Set<String> logged = ConcurrentHashMap.newKeySet();
  private final LivenessProbe liveness;
  private final OperationLog operationLog;
  private final CancelWatch watch;
  private volatile @Nullable Settings lastSettings;

  /** The generation of a communicator whose executors have been found frozen or spoilt. */
  private volatile long condemned;

  // The rest is guarded by the turn.
  private final OperationLock turn;
  private final ExecutorWait executorWait;
  private final Dispatcher dispatcher;
  private final Bootstrap bootstrap;
  private @Nullable Connection connection;

  private Cluster(SparkContext context) {
    this.context = context;
    directory = new ExecutorDirectory(context);
    liveness = new LivenessProbe(context);
    operationLog = new OperationLog(context.env());
    watch = new CancelWatch(context);
    turn = new OperationLock(watch);
    executorWait = new ExecutorWait(context, directory, liveness, operationLog, watch);
    dispatcher = new BarrierDispatcher(context, directory, liveness, operationLog, watch);
    bootstrap = new Bootstrap(dispatcher, executorWait);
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

  public OperationLog operationLog() {
    return operationLog;
  }

  /** What a task must tell its executor. */
  public DriverSnapshot snapshot(Settings settings) {
    lastSettings = settings;
    return new DriverSnapshot(id, settings, owners.snapshot());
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
    try (var unused = watch.begin(description)) {
      return operationLog.operation(
          settings, description, () -> attempts(settings, description, retry, attempt));
    }
  }

  private <T> T attempts(
      Settings settings, String description, Retry retry, Function<Layout, Optional<T>> attempt) {
    int losses = 0;
    int falseStarts = 0;
    boolean displaced = false;
    while (true) {
      Layout layout = null;
      // Sessions with different settings could replace each other's communicator for ever. So one
      // that has been displaced keeps the turn while it prepares.
      try (OperationLock.Held unused =
          displaced ? turn.take(description, scheduling(settings)) : () -> {}) {
        layout = layout(settings, description);
        Optional<T> result = attempt.apply(layout);
        if (result.isPresent()) {
          return result.get();
        }
        displaced = true;
      } catch (NotStartedException e) {
        pauseOrThrow(e, description, ++falseStarts, MAX_FALSE_STARTS);
      } catch (RankLostException e) {
        boolean mayHaveStarted = layout != null && retry == Retry.IF_NOT_STARTED;
        pauseOrThrow(
            e, description, ++losses, mayHaveStarted ? 0 : settings.get(Settings.MAX_RETRIES));
      } catch (CollectiveTimeoutException | FatalGpuException e) {
        if (layout != null) {
          condemned = layout.generation();
        }
        throw e;
      }
    }
  }

  private void pauseOrThrow(LockstepException failure, String description, int count, int limit) {
    if (count > limit) {
      throw failure;
    }
    LOG.warn("Trying '{}' again on a new communicator. {}", description, failure.getMessage());
    operationLog.retried();
    watch.pause(RETRY_PAUSE.multipliedBy(count - 1));
  }

  /**
   * For a job that is taking its time: throws if it is cancelled, or a rank is frozen or cut off.
   */
  public void checkAnswering(Layout layout, Settings settings, String description) {
    watch.check();
    Set<String> ids = directory.ids();
    List<ExecutorInfo> places = layout.executorOfEachRank();
    for (int rank = 0; rank < places.size(); rank++) {
      String executor = places.get(rank).id();
      if (ids.contains(executor) && liveness.silence(executor).compareTo(settings.patience()) > 0) {
        throw BarrierDispatcher.frozen(layout.describe(rank), settings.patience(), description);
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
      ExecutorState.of(snapshot(settings));
      return;
    }
    try (var unused = turn.take("free memory", Deadline.after(Duration.ZERO))) {
      sweep("free memory", settings, (state, index, run) -> true);
    } catch (LockstepException e) {
      LOG.debug("Memory will be freed at the executors' next task", e);
    }
  }

  /** Frees an owner's data at the executors' next task. */
  public void freeLater(long owner) {
    owners.remove(owner);
  }

  /** Describes each owner that has not been closed. */
  public List<String> unclosed() {
    return owners.unclosed();
  }

  /** What is allocated on each executor. */
  public Map<ExecutorInfo, List<LiveBuffers>> liveBuffers(Settings settings) {
    return onEachExecutor(
        settings, "list buffers", executors -> (state, index, run) -> state.liveBuffers());
  }

  /** Runs one task on each executor, with no communicator. Task i is on the i-th of those given. */
  public <T> Map<ExecutorInfo, T> onEachExecutor(
      Settings settings, String description, Function<List<ExecutorInfo>, StageTask<T>> task) {
    checkRunning(context);
    try (var unused = watch.begin(description)) {
      return attemptsOnEach(settings, description, task);
    }
  }

  private <T> Map<ExecutorInfo, T> attemptsOnEach(
      Settings settings, String description, Function<List<ExecutorInfo>, StageTask<T>> task) {
    for (int losses = 1; ; losses++) {
      Deadline deadline = scheduling(settings);
      try (var unused = turn.take(description, deadline)) {
        List<ExecutorInfo> executors = executorWait.executors(settings, deadline);
        Map<ExecutorInfo, T> results = new LinkedHashMap<>();
        dispatcher
            .run(
                Stage.of(description, Stage.Kind.SET_UP, executors, snapshot(settings)),
                task.apply(executors))
            .forEach(result -> results.put(executors.get(results.size()), result));
        return results;
      } catch (NotStartedException | RankLostException e) {
        pauseOrThrow(e, description, losses, settings.get(Settings.MAX_RETRIES));
      }
    }
  }

  /** The communicator as it is, or a new one if it has failed or the executors have changed. */
  private Layout layout(Settings settings, String description) {
    checkRunning(context);
    Deadline deadline = scheduling(settings);
    try (var unused = turn.take(description, deadline)) {
      if (connection == null
          || connection.layout().generation() == condemned
          || !connection.settings().bootstrapsLike(settings)
          || executorsDifferFrom(connection.layout())) {
        connection = null;
        connection = new Connection(connect(settings, deadline), settings);
        operationLog.connected(connection.layout().size());
        logOnce(connection.layout().plan());
      }
      return connection.layout();
    }
  }

  private Layout connect(Settings settings, Deadline deadline) {
    try {
      return bootstrap.run(snapshot(settings), deadline);
    } catch (LockstepException e) {
      boolean interrupted = Thread.interrupted();
      try {
        sweep(
            "stop listening",
            settings,
            (state, index, run) -> {
              state.bootstrap().close();
              return true;
            });
      } catch (LockstepException alsoFailed) {
        e.addSuppressed(alsoFailed);
      }
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
      throw e;
    }
  }

  /** Empty if another thread has replaced the communicator meanwhile. */
  private <T extends @Nullable Object> Optional<List<T>> runOn(
      Layout layout, Settings settings, String description, RankJob<T> job) {
    long generation = layout.generation();
    long[] tokens = layout.tokens().stream().mapToLong(Long::longValue).toArray();
    StageTask<T> task =
        (state, rank, run) ->
            state
                .rank(tokens[rank])
                .orElseThrow(() -> new NotStartedException("Rank " + rank + " has ended.", null))
                .run(generation, run, settings, job);
    try (var unused = turn.take(description, scheduling(settings))) {
      if (connection == null || connection.layout().generation() != generation) {
        return Optional.empty();
      }
      try {
        return Optional.of(
            dispatcher.run(
                Stage.of(
                    description, Stage.Kind.RUN, layout.executorOfEachRank(), snapshot(settings)),
                task));
      } catch (LockstepException e) {
        connection = null;
        throw e;
      }
    }
  }

  /** Tidies up on the executors, and gives up soon if one of them is busy or frozen. */
  private void sweep(String description, Settings settings, StageTask<Boolean> task) {
    List<ExecutorInfo> executors = context.isStopped() ? List.of() : directory.ready();
    if (executors.isEmpty()) {
      return;
    }
    // A watch of its own, because the operation that it tidies up after may have been cancelled.
    try (var unused = watch.begin(description)) {
      dispatcher.run(
          new Stage(
              description,
              Stage.Kind.SET_UP,
              executors,
              snapshot(settings),
              Deadline.after(SWEEP_TIME),
              SWEEP_TIME),
          task);
    }
  }

  private static Deadline scheduling(Settings settings) {
    return Deadline.after(settings.get(Settings.SCHEDULING_TIMEOUT));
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
        LOG.warn("The GPUs go unused. {}", choice);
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
