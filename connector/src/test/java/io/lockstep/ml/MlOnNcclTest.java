package io.lockstep.ml;

import io.lockstep.barrier.testing.Sparks;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Tag;

/** NCCL on two executors, which may share one GPU. */
@Tag("gpu")
class MlOnNcclTest extends MlContract {
  @Override
  SparkConf conf() {
    return Sparks.onGpus(2);
  }
}
