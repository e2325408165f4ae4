package io.lockstep.sql;

import io.lockstep.barrier.testing.Sparks;
import org.junit.jupiter.api.Tag;

/** NCCL on two executors, which may share one GPU. */
@Tag("gpu")
class SqlOnNcclTest extends SqlContract {
  @Override
  Queries start() {
    return new Queries(Sparks.onGpus(2));
  }
}
