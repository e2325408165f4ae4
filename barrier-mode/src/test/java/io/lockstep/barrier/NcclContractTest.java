package io.lockstep.barrier;

import io.lockstep.barrier.testing.SparkRanks;
import io.lockstep.barrier.testing.Sparks;
import io.lockstep.core.Placement;
import io.lockstep.core.contract.CommunicatorContract;
import io.lockstep.core.testing.Requirements;
import io.lockstep.core.testing.TestRanks;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;

/** NCCL, with one executor process per rank. They may all share one GPU. */
@Tag("gpu")
class NcclContractTest extends CommunicatorContract {
  @BeforeAll
  void needsGpu() {
    Requirements.gpu();
  }

  @Override
  protected TestRanks start(int rankCount) {
    return new SparkRanks(Sparks.onGpus(rankCount));
  }

  @Override
  protected IntStream sizes() {
    return IntStream.of(1, 2, 4);
  }

  @Override
  protected List<Placement> placements() {
    return List.of(Placement.GPU, Placement.HOST);
  }
}
