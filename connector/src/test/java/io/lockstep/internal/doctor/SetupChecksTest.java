package io.lockstep.internal.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.barrier.internal.executor.RapidsPool;
import io.lockstep.barrier.internal.plan.ExecutorInfo;
import io.lockstep.barrier.internal.plan.GpuStack;
import io.lockstep.barrier.internal.settings.BackendChoice;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.internal.cuda.GpuInfo;
import io.lockstep.core.internal.cuda.GpuSurvey;
import io.lockstep.core.internal.natives.Component;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;

/** The doctor's verdicts on made-up hosts. Both start healthy, with one GPU each. */
class SetupChecksTest {
  private final MadeUp first = new MadeUp("1");
  private final MadeUp second = new MadeUp("2");
  private final SparkConf conf = new SparkConf(false);
  private Settings settings = new Settings(Map.of());

  private static final class MadeUp {
    final String id;
    final Map<String, Component> components = new LinkedHashMap<>();
    GpuSurvey cuda;
    List<String> assigned = List.of("0");
    boolean wsl;
    long sharedMemory = 1 << 30;

    MadeUp(String id) {
      this.id = id;
      cuda =
          new GpuSurvey(List.of(new GpuInfo(0, "GPU-" + id, "H200", 1L << 37, 90)), 13_000, null);
      for (String name : List.of("driver", "NVRTC", "cuBLAS", "NCCL", Host.MPI)) {
        has(new Component(name, "2.27.3", "/lib/" + name, null));
      }
    }

    void has(Component component) {
      components.put(component.name(), component);
    }

    void losesItsDriver() {
      cuda = GpuSurvey.none("The NVIDIA driver was not found. Install it.");
      has(Component.missing("driver", cuda.problem()));
    }

    Host host() {
      return new Host(
          new ExecutorInfo(id, "host-" + id, 1, 1, assigned),
          "127.0.0." + id,
          null,
          new GpuStack(
              cuda,
              components.values().stream().filter(each -> !each.name().equals(Host.MPI)).toList()),
          components.get(Host.MPI),
          true,
          false,
          wsl,
          sharedMemory);
    }
  }

  @Test
  void healthyHostsTryEveryBackendAndShowWhoHasWhichGpu() {
    SetupChecks checks = judge();

    assertThat(checks.problems()).isEmpty();
    assertThat(checks.usable())
        .containsExactly(BackendChoice.EMBEDDED, BackendChoice.MPI, BackendChoice.NCCL);
    var findings =
        new Findings(
            List.of(second.host()), checks.plan().orElseThrow(), List.of(), List.of(), List.of());
    assertThat(findings.text()).contains("H200, 131072 MiB, GPU-2, for ranks [1]", "/lib/NCCL");
  }

  @Test
  void machinesWithoutAGpuAreHealthyUnlessNcclIsAskedFor() {
    for (MadeUp host : List.of(first, second)) {
      host.losesItsDriver();
      host.assigned = List.of();
      host.sharedMemory = 0;
    }
    assertThat(judge().problems()).isEmpty();
    assertThat(judge().notes()).singleElement().asString().contains("no GPU, which is healthy");

    settings = settings.with(Settings.BACKEND, "nccl");
    assertTheProblem("executor 1 on host-1, executor 2 on host-2", "driver was not found");
  }

  @Test
  void anAssignedGpuWithNoDriverUnderWslGetsItsOwnCure() {
    second.losesItsDriver();
    second.wsl = true;

    assertTheProblem("On executor 2 on host-2:", "driver in Windows");
  }

  @Test
  void aLibraryThatIsTooOldRulesOutItsBackend() {
    second.has(Component.missing("NCCL", "NCCL is version 2.10.3. Install 2.18 or newer."));

    assertTheProblem("executor 2", "Install 2.18");
    assertThat(judge().usable()).doesNotContain(BackendChoice.NCCL);
  }

  @Test
  void withoutCublasAutoTakesTheHost() {
    second.has(Component.missing("cuBLAS", "cuBLAS was not found. Install it."));

    assertTheProblem("executor 2", "cuBLAS was not found");
    assertThat(judge().plan().orElseThrow().backend()).isEqualTo(BackendChoice.EMBEDDED);
  }

  @Test
  void anNcclBefore227IsUsedWithAdvice() {
    assertThat(judge().notes()).isEmpty();
    Stream.of(first, second)
        .forEach(host -> host.has(new Component("NCCL", "2.26.5", "/lib/NCCL", null)));

    assertThat(judge().problems()).isEmpty();
    assertThat(judge().notes()).singleElement().asString().contains("Install NCCL 2.27", "split");
  }

  @Test
  void theRapidsPoolIsAProblemUntilItLeavesRoom() {
    conf.set("spark.plugins", "com.example.Other,com.nvidia.spark.SQLPlugin");
    assertTheProblem("RAPIDS Accelerator", "100%", "spark.rapids.memory.gpu.allocFraction");

    conf.set("spark.rapids.memory.gpu.allocFraction", "0.5");
    assertThat(judge().problems()).isEmpty();
    assertThat(judge().notes()).singleElement().asString().contains("RAPIDS Accelerator", "50%");

    conf.set("spark.rapids.memory.gpu.pool", "NONE");
    assertThat(judge().notes()).isEmpty();
  }

  @Test
  void aSmallDevShmIsAProblem() {
    first.sharedMemory = 64 << 20;

    assertTheProblem("executor 1", "/dev/shm has 64 MiB", "--shm-size");
  }

  @Test
  void ranksThatShareAGpuAreNamed() {
    second.cuda = first.cuda;

    assertTheProblem("would share GPU-1", "spark.executor.resource.gpu.amount");
  }

  @Test
  void versionsThatDifferAreListed() {
    second.has(new Component("NCCL", "2.0", "/lib/NCCL", null));

    assertTheProblem("NCCL differs", "2.27.3 on executor 1", "2.0 on executor 2", "Install one");
  }

  @Test
  void tooFewSlotsAreAProblem() {
    settings = settings.with(Settings.RANKS_PER_EXECUTOR, "2");

    assertThat(judge().problems())
        .anyMatch(text -> text.contains("more ranks than slots"))
        .allMatch(text -> text.contains("spark.lockstep.ranksPerExecutor"));
    assertThat(judge().plan()).isEmpty();
  }

  private SetupChecks judge() {
    return new SetupChecks(
        Stream.of(first, second).map(MadeUp::host).toList(), settings, RapidsPool.of(conf));
  }

  private void assertTheProblem(String... parts) {
    assertThat(judge().problems()).singleElement().asString().contains(parts);
  }
}
