package io.lockstep.core.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.CommunicatorAbortedException;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.backend.Backend;
import io.lockstep.core.internal.backend.Postbox;
import io.lockstep.core.internal.comm.World;
import io.lockstep.core.internal.embedded.EmbeddedBackend;
import io.lockstep.core.internal.memory.MemoryPool;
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
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Ranks as threads of this JVM. Those in different pretend processes talk over real sockets. */
public final class ThreadRanks implements Ranks {
  /** Starts one rank's backend. */
  public interface Starter {
    Backend start(
        Rendezvous rendezvous, Roster roster, Postbox postbox, RankMemory memory, Waiter waiter);
  }

  public static final Starter EMBEDDED =
      (rendezvous, roster, postbox, memory, waiter) ->
          new EmbeddedBackend(rendezvous, roster, postbox.rank(), memory, waiter);

  private final int size;
  private final int ranksPerProcess;
  private final Starter starter;
  private final MemoryPool host = new MemoryPool(null, 16L << 30, "Raise the test's budget.");
  private final List<RankMemory> memories = new ArrayList<>();
  private final ExecutorService threads = Executors.newCachedThreadPool(Threads.named("test-rank"));
  private List<World> worlds = List.of();
  private Duration timeout = Duration.ofSeconds(60);

  /** Ranks that have no GPU. */
  public ThreadRanks(int size, int ranksPerProcess, Starter starter) {
    this(
        size,
        ranksPerProcess,
        starter,
        rank -> {
          throw new LockstepException("Rank " + rank + " has no GPU.");
        });
  }

  public ThreadRanks(
      int size, int ranksPerProcess, Starter starter, IntFunction<MemoryPool> openGpu) {
    this.size = size;
    this.ranksPerProcess = ranksPerProcess;
    this.starter = starter;
    IntStream.range(0, size)
        .forEach(rank -> memories.add(new RankMemory(host, () -> openGpu.apply(rank))));
  }

  public ThreadRanks withTimeout(Duration length) {
    timeout = length;
    return this;
  }

  public MemoryPool hostPool() {
    return host;
  }

  @Override
  public <T> List<T> run(Task<T> task) {
    if (worlds.isEmpty() || worlds.stream().anyMatch(World::hasFailed)) {
      connect();
    }
    return onEach(rank -> () -> worlds.get(rank).run(timeout, () -> {}, task::run));
  }

  @Override
  public void close() {
    disconnect();
    memories.forEach(RankMemory::close);
    Threads.stop(threads);
    assertThat(host.live()).as("buffers left after closing").isEmpty();
  }

  private void connect() {
    disconnect();
    var secret = new Secret();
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
        (postbox, waiter) -> starter.start(rendezvous, roster, postbox, memory, waiter),
        Waiter.limitedTo(Duration.ofSeconds(90), deadline -> "Not connected in " + deadline));
  }

  private void disconnect() {
    List<World> old = worlds;
    worlds = List.of();
    if (!old.isEmpty()) {
      onEach(rank -> Executors.callable(old.get(rank)::close));
    }
  }

  /** Of several failures, it throws one that is not just the echo of another. */
  private <T> List<T> onEach(IntFunction<Callable<T>> work) {
    List<Future<T>> futures =
        IntStream.range(0, size).mapToObj(rank -> threads.submit(work.apply(rank))).toList();
    List<T> results = new ArrayList<>();
    List<Throwable> failures = new ArrayList<>();
    for (Future<T> future : futures) {
      try {
        results.add(future.get());
      } catch (ExecutionException e) {
        failures.add(e.getCause());
      } catch (InterruptedException e) {
        futures.forEach(each -> each.cancel(true));
        throw new AssertionError("Interrupted while the ranks ran", e);
      }
    }
    if (failures.isEmpty()) {
      return results;
    }
    failures.sort(Comparator.comparing(failure -> failure instanceof CommunicatorAbortedException));
    throw failures.get(0) instanceof RuntimeException e
        ? e
        : new IllegalStateException(failures.get(0));
  }
}
