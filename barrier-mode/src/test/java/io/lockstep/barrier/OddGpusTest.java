package io.lockstep.barrier;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.lockstep.barrier.testing.SparkRanks;
import io.lockstep.barrier.testing.Sparks;
import io.lockstep.core.Buffer;
import io.lockstep.core.Communicator;
import io.lockstep.core.DataType;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.natives.LibC;
import io.lockstep.core.testing.Child;
import io.lockstep.core.testing.Requirements;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * What {@code auto} makes of old, faulty and unusual machines. Each is a JVM on two simulated GPUs.
 */
@Tag("gpu")
class OddGpusTest {
  @TempDir Path folder;

  @BeforeEach
  void needsTheSimulator() {
    Requirements.simulator();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "LOCKSTEP_SIM_DRIVER=12080; built for CUDA 13, and the driver supports only 12.8; built for CUDA 12:",
        "LOCKSTEP_SIM_ARCHITECTURE=70; which has dropped this GPU (sm_70); built for CUDA 12:",
        "LOCKSTEP_SIM_MIG=1; MIG instance MIG-51515151; NCCL 2.31 in place of 2.29.0",
        "LOCKSTEP_SIM_FAIL=cublasCreate_v2; cublasCreate failed; nvidia-smi",
        "LOCKSTEP_SIM_FAIL=ncclCommInitRankConfig; NCCL failed in ncclCommInitRankConfig; /dev/shm"
      })
  void aGpuThatWouldFailIsLeftWithOneWarning(String machine, String cause, String cure)
      throws Exception {
    assertFallsBack(run(machine), cause, cure);
  }

  @ParameterizedTest
  @CsvSource({
    "libnvrtc.so.13, NVRTC was not found, cuda-nvrtc",
    "libcublas.so.13, cuBLAS was not found, libcublas"
  })
  void soIsOneThatLacksALibrary(String missing, String cause, String cure) throws Exception {
    Path simulator = Path.of(System.getenv("LD_LIBRARY_PATH").split(":", -1)[0]);
    for (String file :
        List.of("libcuda.so.1", "libnccl.so.2", "libnvrtc.so.13", "libcublas.so.13")) {
      if (!file.equals(missing)) {
        Files.createSymbolicLink(folder.resolve(file), simulator.resolve(file));
      }
    }

    String output =
        run("LD_LIBRARY_PATH=" + folder, "CONDA_PREFIX=", "VIRTUAL_ENV=", "PATH=/usr/bin:/bin");

    assumeFalse(
        output.contains("gpu-sim error"),
        "This machine has the real library in a system's folder.");
    assertFallsBack(output, cause, cure);
  }

  @Test
  void migInstancesJoinOnAnNcclThatSupportsThem() throws Exception {
    assertThat(run("LOCKSTEP_SIM_MIG=1", "LOCKSTEP_SIM_NCCL=23100"))
        .contains("backend nccl", "interface =lo");
  }

  @Test
  void anNcclThatCannotSplitIsWorkedRoundAndTheUsersInterfaceWins() throws Exception {
    assertThat(run("LOCKSTEP_SIM_NCCL=22105", "NCCL_SOCKET_IFNAME=^docker"))
        .contains("backend nccl", "interface ^docker");
  }

  @Test
  void anInterfaceInNcclsOwnFileWinsToo() throws Exception {
    Path file = Files.writeString(folder.resolve("nccl.conf"), "NCCL_SOCKET_IFNAME=ib0\n");

    assertThat(run("NCCL_CONF_FILE=" + file)).contains("backend nccl", "interface null");
  }

  private static void assertFallsBack(String output, String cause, String cure) {
    assertThat(output).contains("backend embedded");
    assertThat(output.lines().filter(line -> line.contains("Lockstep uses")))
        .singleElement()
        .asString()
        .contains("The GPUs go unused", cause, cure);
  }

  private String run(String... variables) throws Exception {
    List<String> command = Child.java(Job.class);
    command.addAll(
        1,
        List.of(
            "@" + Path.of(System.getProperty("project.root"), "bin/spark-jvm.options"),
            "-Dtest.log=warn"));
    command.addAll(0, List.of(variables));
    command.addAll(0, List.of("env", "LOCKSTEP_SIM_GPUS=2"));
    try (var job = new Child(command, folder)) {
      return job.awaitSuccess(Duration.ofMinutes(2));
    }
  }

  static final class Job {
    private Job() {}

    public static void main(String[] arguments) {
      try (var ranks =
          new SparkRanks(Sparks.conf("local[2]").set("spark.lockstep.backend", "auto"))) {
        assertThat(ranks.run(Job::maximumInAGroup)).containsExactly(1.0, 1.0);
        System.out.println("backend " + ranks.run(Communicator::backend).get(0));
        System.out.println("interface " + LibC.variable("NCCL_SOCKET_IFNAME"));
      }
    }

    private static double maximumInAGroup(Communicator comm) {
      Buffer data = comm.allocate("data", DataType.FLOAT64, 100_000);
      data.fill(comm.rank());
      comm.split(0, -comm.rank()).allReduce(data, ReduceOp.MAX);
      return data.getDouble(99_999);
    }
  }
}
