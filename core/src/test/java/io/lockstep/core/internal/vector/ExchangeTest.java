package io.lockstep.core.internal.vector;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.internal.memory.ManagedBuffer;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.RankMemory;
import io.lockstep.core.internal.util.Cores;
import io.lockstep.core.testing.ThreadRanks;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ExchangeTest {
  @ParameterizedTest
  @EnumSource
  void aVectorSpreadsOntoNewRanksInItsLayout(Distribution.Kind kind) {
    var host = new MemoryPool(null, 1 << 20, "");
    try (var ranks = new ThreadRanks(3, 3, ThreadRanks.EMBEDDED)) {
      ranks.check(
          comm -> {
            List<Integer> formerRanks = List.of(1, -1, 0);
            int former = formerRanks.get(comm.rank());
            Distribution was = Distribution.of(kind, 7, 2);
            long[] held = former < 0 ? new long[0] : indices(was, former);
            try (var cores = new Cores(1);
                Block block =
                    Exchange.spread(
                        new VectorContext(
                            comm,
                            new RankMemory(host, () -> host),
                            placement -> new HostVectorKernels(cores),
                            "x"),
                        ManagedBuffer.wrap(held),
                        was,
                        formerRanks,
                        Distribution.of(kind, 7, 3))) {
              long[] values = new long[(int) block.values().length()];
              block.values().read(0, values);
              assertThat(values).containsExactly(indices(Distribution.of(kind, 7, 3), comm.rank()));
            }
          });
    }
    assertThat(host.live()).isEmpty();
  }

  private static long[] indices(Distribution distribution, int rank) {
    return LongStream.range(0, distribution.count(rank))
        .map(i -> distribution.globalIndex(rank, i))
        .toArray();
  }
}
