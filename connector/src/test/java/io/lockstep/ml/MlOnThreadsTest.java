package io.lockstep.ml;

import io.lockstep.barrier.testing.Sparks;
import org.apache.spark.SparkConf;

class MlOnThreadsTest extends MlContract {
  @Override
  SparkConf conf() {
    return Sparks.conf("local[3]");
  }
}
