package io.lockstep.core.contract;

import io.lockstep.core.testing.TestRanks;
import io.lockstep.core.testing.ThreadRanks;

/** The embedded backend, with ranks that share memory. */
class EmbeddedThreadsContractTest extends CommunicatorContract {
  @Override
  protected TestRanks start(int rankCount) {
    return new ThreadRanks(rankCount, rankCount, ThreadRanks.EMBEDDED);
  }
}
