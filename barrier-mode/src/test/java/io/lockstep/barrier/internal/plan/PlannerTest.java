package io.lockstep.barrier.internal.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.barrier.internal.settings.BackendChoice;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.internal.cuda.GpuInfo;
import io.lockstep.core.internal.cuda.GpuSurvey;
import io.lockstep.core.internal.natives.Component;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PlannerTest {
  private static final ExecutorInfo LOCAL =
      new ExecutorInfo("driver", "localhost", 8, 8, List.of());

  @Test
  void localModeHasOneRankPerDeviceOrElsePerCore() {
    Plan withGpus = plan(List.of(seeing(LOCAL, "GPU-a", "GPU-b")));
    Plan without =
        plan(List.of(new Survey(LOCAL, null, GpuStack.none("there is no driver."), false)));

    assertThat(withGpus.backend()).isEqualTo(BackendChoice.NCCL);
    assertThat(withGpus.seats()).extracting(Seat::cores).containsExactly(4, 4);
    assertThat(without.backend()).isEqualTo(BackendChoice.EMBEDDED);
    assertThat(without.reason()).contains("there is no driver");
    assertThat(without.seats()).hasSize(8);
    assertThat(without.leavesGpusIdle()).isFalse();
  }

  @Test
  void anAddressIsAnOrdinalOrAUuid() {
    Survey survey = seeing(executor("1", 2, "2", "GPU-a"), "GPU-a", "GPU-b", "GPU-c");

    assertThat(plan(List.of(survey)).seats())
        .extracting(seat -> seat.gpuAmong(survey.stack().gpus()).orElseThrow().uuid())
        .containsExactly("GPU-c", "GPU-a");
  }

  @Test
  void executorsShareAGpuOnlyOnRequest() {
    List<Survey> surveys =
        List.of(seeing(executor("1", 1, "0"), "GPU-a"), seeing(executor("2", 1, "0"), "GPU-a"));

    assertThatThrownBy(() -> plan(surveys, "backend", "nccl"))
        .hasMessageContainingAll(
            "executor 1", "executor 2", "share GPU-a", "spark.lockstep.gpu.shared=true");
    assertThat(plan(surveys).leavesGpusIdle()).isTrue();
    assertThat(plan(surveys, "gpu.shared", "true").backend()).isEqualTo(BackendChoice.NCCL);
  }

  @Test
  void twoRanksOfOneProcessNeverShareAGpu() {
    assertThatThrownBy(
            () ->
                plan(
                    List.of(seeing(LOCAL, "GPU-a")),
                    "backend",
                    "nccl",
                    "gpu.shared",
                    "true",
                    "ranksPerExecutor",
                    "2"))
        .hasMessageContainingAll("share GPU-a", "spark.lockstep.ranksPerExecutor");
  }

  @Test
  void anAddressThatCudaCannotSeeIsNamed() {
    assertThatThrownBy(
            () -> plan(List.of(seeing(executor("1", 1, "5"), "GPU-a")), "backend", "nccl"))
        .hasMessageContainingAll("'5'", "discovery script");
  }

  @Test
  void autoNeedsTheKernelsLibrariesAndNcclByNameDoesNot() {
    var surveys =
        List.of(
            having(LOCAL, 13_000, Component.missing("cuBLAS", "cuBLAS was not found."), "GPU-a"));

    assertThat(plan(surveys).backend()).isEqualTo(BackendChoice.EMBEDDED);
    assertThat(plan(surveys).reason()).contains("cuBLAS was not found.");
    assertThat(plan(surveys).leavesGpusIdle()).isTrue();
    assertThat(plan(surveys, "backend", "nccl").backend()).isEqualTo(BackendChoice.NCCL);
  }

  @Test
  void aMigInstanceWorksAloneAndWithOthersWhereNcclSupportsThat() {
    ExecutorInfo two = executor("1", 2, "MIG-b", "0");

    assertThat(
            plan(List.of(having(executor("1", 1, "MIG-a"), 12_000, nccl("2.18.1"), "MIG-a")))
                .backend())
        .isEqualTo(BackendChoice.NCCL);
    assertThat(plan(List.of(having(two, 13_000, nccl("2.31.2"), "MIG-a", "MIG-b"))).backend())
        .isEqualTo(BackendChoice.NCCL);
    assertThat(plan(List.of(having(two, 13_000, nccl("2.30.7"), "MIG-a", "MIG-b"))).reason())
        .contains("MIG instance MIG-b", "NCCL 2.31 in place of 2.30.7");
    assertThat(plan(List.of(having(two, 12_080, nccl("2.31.2"), "MIG-a", "MIG-b"))).reason())
        .contains("MIG instance MIG-b", "a driver for CUDA 13");
    assertThatThrownBy(() -> plan(List.of(seeing(two, "MIG-a")), "backend", "nccl"))
        .hasMessageContainingAll("MIG instance 'MIG-b'", "sees only [MIG-a]");
  }

  @Test
  void moreGpusThanSlotsAreRefused() {
    assertThatThrownBy(() -> plan(List.of(seeing(executor("1", 1, "0", "1"), "GPU-a", "GPU-b"))))
        .hasMessageContainingAll("would hold 2 ranks", "slots for 1", "spark.executor.cores");
  }

  @Test
  void tooManyRanksAreRefused() {
    List<Survey> many =
        IntStream.range(0, 257).mapToObj(i -> seeing(executor("e" + i, 1))).toList();

    assertThatThrownBy(() -> plan(many, "backend", "embedded"))
        .hasMessageContainingAll("257 ranks", "limit is 256");
  }

  private static ExecutorInfo executor(String id, int slots, String... gpus) {
    return new ExecutorInfo(id, "host", slots, slots, List.of(gpus));
  }

  private static Survey seeing(ExecutorInfo executor, String... uuids) {
    return having(executor, 13_000, nccl("2.29.3"), uuids);
  }

  private static Component nccl(String version) {
    return new Component("NCCL", version, "/lib/libnccl.so.2", null);
  }

  private static Survey having(
      ExecutorInfo executor, int driver, Component component, String... uuids) {
    List<GpuInfo> gpus =
        IntStream.range(0, uuids.length)
            .mapToObj(i -> new GpuInfo(i, uuids[i], "test", 1, 90))
            .toList();
    return new Survey(
        executor, null, new GpuStack(new GpuSurvey(gpus, driver, null), List.of(component)), false);
  }

  private static Plan plan(List<Survey> surveys, String... settings) {
    Map<String, String> conf = new HashMap<>();
    for (int i = 0; i < settings.length; i += 2) {
      conf.put("spark.lockstep." + settings[i], settings[i + 1]);
    }
    return new Planner(new Settings(conf)).plan(surveys);
  }
}
