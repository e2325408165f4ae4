package io.lockstep;

import io.lockstep.core.testing.GpuCluster;
import java.util.List;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Tag;

/** Two executors on NCCL. They may share one GPU. */
@Tag("gpu")
class NcclFaultsTest extends FaultsContract {
  @Override
  List<String> backends() {
    return List.of("nccl");
  }

  @Override
  SparkConf configure(SparkConf conf) {
    GpuCluster.settings(2).forEach(conf::set);
    return conf;
  }
}
