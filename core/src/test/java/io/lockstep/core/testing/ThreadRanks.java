package io.lockstep.core.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.comm.ThreadWorlds;
import io.lockstep.core.internal.comm.ThreadWorlds.Starter;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.RankMemory;
import java.time.Duration;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Ranks as threads of this JVM, on any backend. */
public final class ThreadRanks implements TestRanks {
  public static final Starter EMBEDDED = ThreadWorlds.EMBEDDED;

  private final MemoryPool host = new MemoryPool(null, 16L << 30, "Raise the test's budget.");
  private final ThreadWorlds worlds;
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
    List<RankMemory> memories =
        IntStream.range(0, size)
            .mapToObj(rank -> new RankMemory(host, () -> openGpu.apply(rank)))
            .toList();
    worlds = new ThreadWorlds(memories, ranksPerProcess, starter);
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
    return worlds.run(timeout, task::run);
  }

  @Override
  public void close() {
    worlds.close();
    assertThat(host.live()).as("buffers left after closing").isEmpty();
  }
}
