package io.lockstep.barrier;

import io.lockstep.barrier.testing.SparkRanks;
import io.lockstep.barrier.testing.Sparks;
import io.lockstep.core.contract.CommunicatorContract;
import io.lockstep.core.testing.TestRanks;
import java.util.stream.IntStream;

/** The embedded backend in real barrier stages, on two executor JVMs. */
class ExecutorsContractTest extends CommunicatorContract {
  @Override
  protected TestRanks start(int rankCount) {
    return new SparkRanks(Sparks.conf("local-cluster[" + rankCount + ",1,1024]"));
  }

  @Override
  protected IntStream sizes() {
    return IntStream.of(2);
  }
}
