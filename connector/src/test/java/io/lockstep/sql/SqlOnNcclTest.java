package io.lockstep.sql;

import io.lockstep.barrier.testing.Sparks;
import io.lockstep.core.testing.Requirements;
import org.junit.jupiter.api.Tag;

/** The real NCCL on two executors, which may share one GPU. */
@Tag("gpu")
class SqlOnNcclTest extends SqlContract {
  @Override
  Queries start() {
    Requirements.gpu();
    return new Queries(
        Sparks.conf("local-cluster[2,1,1024]")
            .set("spark.lockstep.backend", "nccl")
            .set("spark.lockstep.gpu.shared", "true"));
  }
}
