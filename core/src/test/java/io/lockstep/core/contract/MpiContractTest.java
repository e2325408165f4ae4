package io.lockstep.core.contract;

import io.lockstep.core.testing.Mpi;
import io.lockstep.core.testing.TestRanks;
import io.lockstep.core.testing.ThreadRanks;

/** The mpi backend, with a real mpirun and a helper JVM for each rank. */
class MpiContractTest extends CommunicatorContract {
  @Override
  protected TestRanks start(int rankCount) {
    Mpi.require();
    return new ThreadRanks(rankCount, 2, Mpi.starter());
  }
}
