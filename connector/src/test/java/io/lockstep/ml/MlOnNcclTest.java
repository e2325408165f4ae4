package io.lockstep.ml;

import io.lockstep.barrier.testing.Sparks;
import io.lockstep.core.testing.Requirements;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Tag;

/** The real NCCL on two executors, which may share one GPU. */
@Tag("gpu")
class MlOnNcclTest extends MlContract {
  @Override
  SparkConf conf() {
    Requirements.gpu();
    return Sparks.conf("local-cluster[2,1,1024]")
        .set("spark.lockstep.backend", "nccl")
        .set("spark.lockstep.gpu.shared", "true");
  }
}
