package io.lockstep.core;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.testing.ThreadRanks;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class ScratchSpaceTest {
  @Test
  void collectivesOnLargeBuffersFitInAFixedScratchSpace() {
    long length = 6 << 20;
    try (var ranks = new ThreadRanks(2, 1, ThreadRanks.EMBEDDED)) {
      ranks.hostPool().setBudget(Optional.of(2 * (length * Double.BYTES + (17 << 20))));

      var last =
          ranks.run(
              comm -> {
                Buffer data = comm.allocate("data", DataType.FLOAT64, length);
                data.fill(comm.rank() + 1);
                comm.sendReceive(data, 1 - comm.rank(), data, 1 - comm.rank());
                comm.scan(data, data, ReduceOp.SUM);
                comm.allToAll(data, data);
                comm.allReduce(data, ReduceOp.SUM);
                return data.getDouble(length - 1);
              });

      assertThat(last).containsExactly(6.0, 6.0);
    }
  }
}
