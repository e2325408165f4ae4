package io.lockstep.core.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.core.Buffer;
import io.lockstep.core.DataType;
import io.lockstep.core.FatalGpuException;
import io.lockstep.core.LockstepException;
import io.lockstep.core.cuda.CudaBuffers;
import io.lockstep.core.internal.natives.NativeLibraries;
import io.lockstep.core.internal.util.Serialization;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import jcuda.CudaException;
import jcuda.driver.CUresult;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What can be shown on any machine. Result codes are made up, to reach the error paths. */
class CudaWithoutGpuTest {
  private final GpuInfo gpu = new GpuInfo(3, "GPU-" + UUID.randomUUID(), "Made up", 1, 90);
  private final Context context = new Context(gpu, Duration.ofMillis(20));

  @AfterEach
  void forgetTheMadeUpGpu() {
    SpoiltGpus.forget(gpu);
  }

  @Test
  void aProbeGivesEitherGpusOrAProblemAndCanTravel() {
    GpuSurvey survey = Cuda.probe(new NativeLibraries(List.of()));

    assertThat(survey.problem() != null).isEqualTo(survey.gpus().isEmpty());
    GpuSurvey copy = Serialization.fromBytes(Serialization.toBytes(survey, "The survey"));
    assertThat(copy).isEqualTo(survey);
  }

  @Test
  void uuidsReadAsInNvidiaSmi() {
    assertThat(Cuda.uuidText("GPU-", HexFormat.of().parseHex("00f1e2d3c4b5a69788796a5b4c3d2e1f")))
        .isEqualTo("GPU-00f1e2d3-c4b5-a697-8879-6a5b4c3d2e1f");
  }

  @Test
  void aStickyErrorRefusesThatGpuFromThenOn() {
    assertThatThrownBy(
            () -> context.check("cuStreamQuery", () -> CUresult.CUDA_ERROR_ILLEGAL_ADDRESS))
        .isInstanceOf(FatalGpuException.class)
        .hasMessageContainingAll(
            "GPU 3 (Made up)", "CUDA_ERROR_ILLEGAL_ADDRESS", "replaces the executor");

    assertThatThrownBy(() -> context.run(() -> {})).isInstanceOf(FatalGpuException.class);
    assertThatThrownBy(new Context(gpu, Duration.ofSeconds(1))::retain)
        .isInstanceOf(FatalGpuException.class)
        .hasMessageContaining("CUDA_ERROR_ILLEGAL_ADDRESS");
    context.close(
        () -> {
          throw new AssertionError("Freeing in a spoilt context can hang");
        });
  }

  @Test
  void otherErrorsAreNotFatal() {
    assertThatThrownBy(() -> context.check("cuMemFree", () -> CUresult.CUDA_ERROR_INVALID_VALUE))
        .isExactlyInstanceOf(LockstepException.class)
        .hasMessageContaining("cuMemFree failed with CUDA_ERROR_INVALID_VALUE on GPU 3");
  }

  @Test
  void codesSurviveAUserWhoTurnsJCudasExceptionsOn() {
    int result =
        Results.of(
            () -> {
              throw new CudaException(CUresult.stringFor(CUresult.CUDA_ERROR_NOT_READY));
            });

    assertThat(result).isEqualTo(CUresult.CUDA_ERROR_NOT_READY);
  }

  @Test
  void aWaitEndsAtItsDeadline() {
    assertThatThrownBy(() -> context.await("its work", () -> false))
        .hasMessageContainingAll("did not finish its work within 20ms", "spark.lockstep.timeout");
  }

  @Test
  void anAddressSurvivesJCudasPointer() {
    assertThat(Handles.address(Handles.pointer(0x7f12_3456_7801L).withByteOffset(2)))
        .isEqualTo(0x7f12_3456_7803L);
  }

  @Test
  void aHostBufferHasNoDevicePointer() {
    assertThatThrownBy(() -> CudaBuffers.pointer(Buffer.wrap(new int[1])))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("Placement.GPU");
  }

  @Property(seed = "7", tries = 300)
  void aStripeIsWholeRowsAndNoLargerThanNeeded(
      @ForAll @IntRange(min = 1, max = 1 << 24) int width, @ForAll boolean floats) {
    Stripes stripes = Stripes.of(floats ? DataType.FLOAT32 : DataType.FLOAT64, width);

    assertThat(stripes.cells() % width).isZero();
    assertThat(stripes.cells()).isLessThanOrEqualTo(Math.max(width, 1 << 19));
    assertThat(stripes.slots()).isGreaterThanOrEqualTo(Kernel.BLOCK_THREADS);
  }
}
