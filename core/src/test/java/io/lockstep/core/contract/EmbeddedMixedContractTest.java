package io.lockstep.core.contract;

import io.lockstep.core.testing.TestRanks;
import io.lockstep.core.testing.ThreadRanks;
import java.util.stream.IntStream;

/** The embedded backend, with ranks that share memory in pairs, with sockets between the pairs. */
class EmbeddedMixedContractTest extends CommunicatorContract {
  @Override
  protected TestRanks start(int rankCount) {
    return new ThreadRanks(rankCount, 2, ThreadRanks.EMBEDDED);
  }

  @Override
  protected IntStream sizes() {
    return IntStream.of(3, 4);
  }
}
