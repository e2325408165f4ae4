package io.lockstep.core.contract;

import io.lockstep.core.Placement;
import io.lockstep.core.internal.cuda.CudaDevice;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.natives.NativeLibraries;
import io.lockstep.core.testing.Requirements;
import io.lockstep.core.testing.TestRanks;
import io.lockstep.core.testing.ThreadRanks;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;

/** GPU buffers on a host backend, by staging. */
@Tag("gpu")
class EmbeddedGpuContractTest extends CommunicatorContract {
  @BeforeAll
  void needsGpu() {
    Requirements.gpu();
  }

  @Override
  protected TestRanks start(int rankCount) {
    return new ThreadRanks(
        rankCount,
        2,
        ThreadRanks.EMBEDDED,
        rank ->
            new MemoryPool(
                CudaDevice.open(0, new NativeLibraries(List.of()), Duration.ofMinutes(1)),
                8L << 30,
                ""));
  }

  @Override
  protected IntStream sizes() {
    return IntStream.of(3);
  }

  @Override
  protected List<Placement> placements() {
    return List.of(Placement.GPU);
  }
}
