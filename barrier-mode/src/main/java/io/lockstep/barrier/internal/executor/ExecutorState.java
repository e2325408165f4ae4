package io.lockstep.barrier.internal.executor;

import io.lockstep.barrier.internal.observe.RankLogs;
import io.lockstep.barrier.internal.plan.Seat;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.barrier.internal.spark.Metrics;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.LiveBuffers;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.RankMemory;
import io.lockstep.core.internal.observe.Totals;
import io.lockstep.core.internal.observe.TraceSpan;
import io.lockstep.core.internal.observe.Tracer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.SparkEnv;

/** Everything that one executor holds for one SparkContext. Thread-safe. */
public final class ExecutorState {
  /** The executor's one registry: tasks have no other way to find what earlier tasks left. */
  private static final Map<String, ExecutorState> BY_CONTEXT = new ConcurrentHashMap<>();

  private final MemoryPool host =
      new MemoryPool(null, Budgets.defaultForHost(SparkEnv.get().conf()), Budgets.HOST_CURE);
  private final Map<Integer, Rank> ranks = new TreeMap<>();
  private final ExecutorBootstrap bootstrap = new ExecutorBootstrap();
  private final Totals totals = new Totals();
  private final RankLogs logs = new RankLogs();
  private volatile Settings settings;
  private Owners owners = Owners.NONE;
  private long parts;
  private long lastRun;

  private ExecutorState(Settings settings) {
    this.settings = settings;
    new Metrics("executor")
        .gauge("collectives", () -> totals.count(TraceSpan.Kind.COLLECTIVE))
        .gauge("collectiveMillis", () -> totals.nanos(TraceSpan.Kind.COLLECTIVE) / 1_000_000)
        .gauge("partitionsLoaded", () -> totals.count(TraceSpan.Kind.LOAD))
        .gauge("loadMillis", () -> totals.nanos(TraceSpan.Kind.LOAD) / 1_000_000)
        .gauge("hostBytes", host::usedBytes)
        .gauge(
            "gpuBytes",
            () ->
                ranks().stream()
                    .flatMap(rank -> rank.memory().openedGpu().stream())
                    .mapToLong(MemoryPool::usedBytes)
                    .sum())
        .publish(SparkEnv.get());
  }

  /** This executor's state, brought up to date. */
  public static ExecutorState of(DriverSnapshot snapshot) {
    ExecutorState state =
        BY_CONTEXT.computeIfAbsent(
            snapshot.context(), unused -> new ExecutorState(snapshot.settings()));
    state.update(snapshot);
    return state;
  }

  /** Frees what this JVM holds for a context. An executor of its own does that by exiting. */
  public static void stop(String context) {
    ExecutorState state = BY_CONTEXT.remove(context);
    if (state != null) {
      state.bootstrap.close();
      state.ranks().forEach(Rank::retire);
      state.logs.close();
    }
  }

  /**
   * Whether a stage may still run. Spark keeps a barrier job that lacked slots even after it was
   * cancelled, and submits it again later, when it would disturb the stages that came after it.
   */
  public synchronized boolean admits(long run) {
    lastRun = Math.max(lastRun, run);
    return run == lastRun;
  }

  /** A tracer for one task. */
  public Tracer tracer(Settings ofTask) {
    return new Tracer(totals, ofTask.isSet(Settings.TRACE));
  }

  RankLogs logs() {
    return logs;
  }

  public ExecutorBootstrap bootstrap() {
    return bootstrap;
  }

  public synchronized List<Rank> ranks() {
    return List.copyOf(ranks.values());
  }

  public Optional<Rank> rank(long token) {
    return ranks().stream().filter(rank -> rank.token() == token).findFirst();
  }

  /** The rank that a load task should fill. In local mode that depends on its partition alone. */
  public synchronized Optional<Rank> rankToLoad(int partition, List<Long> tokens) {
    List<Rank> here =
        ranks.values().stream().filter(rank -> tokens.contains(rank.token())).toList();
    if (here.isEmpty()) {
      return Optional.empty();
    }
    long turn = here.size() == tokens.size() ? partition : parts++;
    return Optional.of(here.get((int) (turn % here.size())));
  }

  public List<LiveBuffers> liveBuffers() {
    List<Allocation> all = new ArrayList<>(host.live());
    ranks().forEach(rank -> rank.memory().openedGpu().ifPresent(pool -> all.addAll(pool.live())));
    return LiveBuffers.of(all);
  }

  /** The rank for one of these seats. Ranks whose seats are not among them end, with their data. */
  Rank seat(Seat seat, List<Seat> all) {
    List<Rank> unseated;
    Rank seated;
    synchronized (this) {
      unseated = ranks.values().stream().filter(rank -> !all.contains(rank.seat())).toList();
      ranks.values().removeAll(unseated);
      seated =
          ranks.computeIfAbsent(
              seat.index(),
              unused -> new Rank(seat, new RankMemory(host, () -> Gpus.open(seat, settings))));
      seated.store().sweep(owners);
    }
    unseated.forEach(Rank::retire);
    return seated;
  }

  private synchronized void update(DriverSnapshot snapshot) {
    settings = snapshot.settings();
    if (snapshot.owners().version() > owners.version()) {
      owners = snapshot.owners();
    }
    host.setBudget(settings.find(Settings.HOST_MEMORY));
    for (Rank rank : ranks.values()) {
      rank.store().sweep(owners);
      rank.memory()
          .openedGpu()
          .ifPresent(pool -> pool.setBudget(settings.find(Settings.GPU_MEMORY)));
    }
  }
}
