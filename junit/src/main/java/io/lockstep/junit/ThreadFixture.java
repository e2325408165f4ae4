package io.lockstep.junit;

import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.comm.ThreadWorlds;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.RankMemory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Ranks on threads. Nothing here may load a class of Spark's, which need not be there. */
final class ThreadFixture implements Fixture {
  private static final long BUDGET = 4L << 30;

  private final List<RankMemory> memories;
  private final ThreadWorlds worlds;
  private final Ranks ranks;
  private final List<String> forgotten = new ArrayList<>();

  ThreadFixture(WithRanks wanted) {
    var host = new MemoryPool(null, BUDGET, "For more, test on a SparkSession.");
    memories =
        Stream.generate(() -> new RankMemory(host, ThreadFixture::refuseGpu))
            .limit(wanted.value())
            .toList();
    worlds = new ThreadWorlds(memories, wanted.value(), ThreadWorlds.EMBEDDED);
    ranks = new Ranks(worlds, Duration.ofSeconds(wanted.timeoutSeconds()));
  }

  @Override
  public Object parameter() {
    return ranks;
  }

  @Override
  public List<String> unclosed() {
    memories.forEach(memory -> forgotten.addAll(memory.takeForgotten()));
    return Stream.concat(
            forgotten.stream(), memories.stream().flatMap(memory -> memory.describeKept().stream()))
        .toList();
  }

  @Override
  public void close() {
    worlds.close();
  }

  private static MemoryPool refuseGpu() {
    throw new LockstepException(
        "Ranks on threads have no GPU. Use Placement.HOST, or test on a SparkSession.");
  }
}
