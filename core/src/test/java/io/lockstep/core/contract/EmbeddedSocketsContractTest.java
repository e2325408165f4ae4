package io.lockstep.core.contract;

import io.lockstep.core.testing.TestRanks;
import io.lockstep.core.testing.ThreadRanks;

/** The embedded backend, with ranks that all talk over sockets. */
class EmbeddedSocketsContractTest extends CommunicatorContract {
  @Override
  protected TestRanks start(int rankCount) {
    return new ThreadRanks(rankCount, 1, ThreadRanks.EMBEDDED);
  }
}
