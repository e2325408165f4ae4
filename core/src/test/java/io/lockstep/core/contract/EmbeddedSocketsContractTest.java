package io.lockstep.core.contract;

import io.lockstep.core.testing.Ranks;
import io.lockstep.core.testing.ThreadRanks;

/** The embedded backend, with ranks that all talk over sockets. */
class EmbeddedSocketsContractTest extends CommunicatorContract {
  @Override
  protected Ranks start(int rankCount) {
    return new ThreadRanks(rankCount, 1, ThreadRanks.EMBEDDED);
  }
}
