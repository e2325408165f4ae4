package io.lockstep.core.internal.comm;

import io.lockstep.core.CommunicatorAbortedException;
import io.lockstep.core.LockstepException;
import io.lockstep.core.RankLostException;
import io.lockstep.core.internal.backend.Backend;
import io.lockstep.core.internal.backend.BootstrapChannel;
import io.lockstep.core.internal.embedded.EmbeddedBackend;
import io.lockstep.core.internal.memory.RankMemory;
import io.lockstep.core.internal.net.Member;
import io.lockstep.core.internal.net.Rendezvous;
import io.lockstep.core.internal.net.Roster;
import io.lockstep.core.internal.net.Secret;
import io.lockstep.core.internal.util.Threads;
import io.lockstep.core.internal.util.Waiter;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;

/**
 * Ranks as threads of this JVM, for tests. Those in different pretend processes talk over real
 * sockets on loopback. After a run that failed, the next one gets a new communicator.
 */
public final class ThreadWorlds implements AutoCloseable {
  /** Starts one rank's backend. */
  public interface Starter {
    Backend start(
        Rendezvous rendezvous,
        Roster roster,
        BootstrapChannel bootstrap,
        RankMemory memory,
        Waiter waiter);
  }

  public static final Starter EMBEDDED =
      (rendezvous, roster, bootstrap, memory, waiter) ->
          new EmbeddedBackend(rendezvous, roster, bootstrap.rank(), memory, waiter);

  private static final Duration CONNECT_TIME = Duration.ofSeconds(90);

  /** After a rank has failed, how long each other one may take to end before it is interrupted. */
  private static final Duration GRACE = Duration.ofSeconds(10);

  private final List<RankMemory> memories;
  private final int ranksPerProcess;
  private final Starter starter;
  private final ExecutorService threads = Executors.newCachedThreadPool(Threads.named("test-rank"));
  private List<World> worlds = List.of();

  /** One rank for each of the memories, which are closed with this. */
  public ThreadWorlds(List<RankMemory> memories, int ranksPerProcess, Starter starter) {
    this.memories = memories;
    this.ranksPerProcess = ranksPerProcess;
    this.starter = starter;
  }

  /** The results in rank order. {@code timeout} is that of each collective. */
  public <T> List<T> run(Duration timeout, World.Task<T> task) {
    if (worlds.isEmpty() || worlds.stream().anyMatch(World::hasFailed)) {
      connect();
    }
    List<World> current = worlds;
    return onEach(rank -> () -> current.get(rank).run(timeout, () -> {}, task));
  }

  @Override
  public void close() {
    disconnect();
    memories.forEach(RankMemory::close);
    Threads.stop(threads);
  }

  private void connect() {
    disconnect();
    var secret = new Secret();
    int size = memories.size();
    InetAddress address = ranksPerProcess >= size ? null : InetAddress.getLoopbackAddress();
    List<Rendezvous> processes = new ArrayList<>();
    List<Member> members = new ArrayList<>();
    for (int rank = 0; rank < size; rank++) {
      if (rank % ranksPerProcess == 0) {
        processes.add(new Rendezvous(secret, address));
      }
      int process = rank / ranksPerProcess;
      members.add(new Member("process " + process, processes.get(process).endpoint()));
    }
    var roster = new Roster(1, members);
    try {
      worlds = onEach(rank -> () -> join(processes.get(rank / ranksPerProcess), roster, rank));
    } finally {
      processes.forEach(Rendezvous::close);
    }
  }

  private World join(Rendezvous rendezvous, Roster roster, int rank) {
    RankMemory memory = memories.get(rank);
    return World.connect(
        rendezvous,
        roster,
        rank,
        memory,
        (bootstrap, waiter) -> starter.start(rendezvous, roster, bootstrap, memory, waiter),
        Waiter.limitedTo(CONNECT_TIME, deadline -> "Not connected in " + deadline));
  }

  private void disconnect() {
    List<World> old = worlds;
    worlds = List.of();
    if (!old.isEmpty()) {
      onEach(rank -> Executors.callable(old.get(rank)::close));
    }
  }

  private <T> List<T> onEach(IntFunction<Callable<T>> work) {
    var ended = new ExecutorCompletionService<T>(threads);
    var futures = new IdentityHashMap<Future<T>, Integer>();
    for (int rank = 0; rank < memories.size(); rank++) {
      futures.put(ended.submit(work.apply(rank)), rank);
    }
    var failures = new TreeMap<Integer, Throwable>();
    List<T> results = new ArrayList<>(Collections.nCopies(futures.size(), null));
    try {
      for (int left = futures.size(); left > 0; left--) {
        Future<T> next =
            failures.isEmpty() ? ended.take() : ended.poll(GRACE.toSeconds(), TimeUnit.SECONDS);
        if (next == null) {
          break;
        }
        int rank = Objects.requireNonNull(futures.get(next));
        try {
          results.set(rank, next.get());
        } catch (ExecutionException e) {
          failures.put(rank, e.getCause());
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CommunicatorAbortedException("Interrupted while the ranks ran.");
    } finally {
      futures.keySet().forEach(each -> each.cancel(true));
    }
    if (failures.isEmpty()) {
      return results;
    }
    // An abort only echoes another rank's failure, and a loss often does. Ties go by rank.
    Throwable cause =
        Collections.min(
            failures.values(),
            Comparator.comparing((Throwable each) -> each instanceof CommunicatorAbortedException)
                .thenComparing(each -> each instanceof RankLostException));
    if (cause instanceof Error error) {
      throw error;
    }
    throw cause instanceof RuntimeException e
        ? e
        : new LockstepException("A rank threw " + cause, cause);
  }
}
