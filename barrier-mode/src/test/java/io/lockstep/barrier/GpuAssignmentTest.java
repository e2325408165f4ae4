package io.lockstep.barrier;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.barrier.internal.driver.Retry;
import io.lockstep.barrier.testing.SparkRanks;
import io.lockstep.barrier.testing.Sparks;
import io.lockstep.core.DataType;
import io.lockstep.core.MemoryLimitException;
import io.lockstep.core.testing.Requirements;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GpuAssignmentTest {
  @Tag("gpu")
  @Test
  void besideTheRapidsAcceleratorAFullGpuNamesItsPool() {
    Requirements.gpu();
    SparkConf conf =
        Sparks.conf("local[1]")
            .set("spark.lockstep.backend", "nccl")
            .set("spark.plugins", "com.nvidia.spark.SQLPlugin");

    try (var ranks = new SparkRanks(conf)) {
      assertThatThrownBy(() -> ranks.check(comm -> comm.allocate("huge", DataType.INT8, 1L << 45)))
          .isInstanceOf(MemoryLimitException.class)
          .hasMessageContainingAll("RAPIDS Accelerator", "spark.rapids.memory.gpu.allocFraction");
    }
  }

  /** Spark hands out made-up GPUs, whose addresses no real machine has. */
  @ParameterizedTest
  @ValueSource(strings = {"1", "0.25", "none"})
  void eachGpuOfEachExecutorGetsOneRank(String taskAmount, @TempDir Path folder)
      throws IOException {
    Path script = folder.resolve("discover");
    Files.writeString(
        script,
        "#!/bin/sh\necho '{\"name\":\"gpu\",\"addresses\":[\"70\",\"71\",\"72\",\"73\"]}'\n");
    assertThat(script.toFile().setExecutable(true)).isTrue();
    SparkConf conf =
        Sparks.conf("local-cluster[2,2,1024]")
            .set("spark.lockstep.backend", "auto")
            .set("spark.worker.resource.gpu.discoveryScript", script.toString())
            .set("spark.worker.resource.gpu.amount", "2")
            .set("spark.executor.resource.gpu.amount", "2");
    if (!taskAmount.equals("none")) {
      conf.set("spark.task.resource.gpu.amount", taskAmount);
    }

    try (var ranks = new SparkRanks(conf)) {
      List<String> seats =
          ranks
              .cluster()
              .run(
                  ranks.settings(),
                  "test",
                  Retry.IF_NOT_STARTED,
                  layout -> {
                    assertThat(layout.plan().leavesGpusIdle()).isTrue();
                    return (rank, comm) ->
                        SparkEnv.get().executorId()
                            + "/"
                            + rank.seat().gpu()
                            + "/"
                            + comm.backend();
                  });

      assertThat(seats)
          .hasSize(4)
          .doesNotHaveDuplicates()
          .allMatch(seat -> seat.matches("[01]/7[0-3]/embedded"));
    }
  }
}
