package io.lockstep.core.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import com.sun.jna.NativeLibrary;
import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.natives.NativeLibraries;
import io.lockstep.core.testing.Requirements;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the real cuBLAS and NVRTC can show of the products with no GPU. Nothing is multiplied. */
class ProductsWithoutGpuTest {
  private static final NativeLibraries LIBRARIES = new NativeLibraries(List.of());
  private static final int DRIVER = 13_000;

  @Test
  void everyBoundCublasFunctionExists() {
    NativeLibrary library = required(() -> Cublas.open(LIBRARIES, DRIVER));

    assertThat(Cublas.Functions.class.getDeclaredMethods())
        .extracting(Method::getName)
        .isNotEmpty()
        .allSatisfy(
            name -> assertThatCode(() -> library.getFunction(name)).doesNotThrowAnyException());
  }

  @Test
  void cublasAnswersAProductWithoutAHandleByName() {
    Cublas.Functions cublas = Cublas.bind(required(() -> Cublas.open(LIBRARIES, DRIVER)));
    double[] one = {1};

    assertThat(
            List.of(
                cublas.cublasDgemv_v2(0, 0, 1, 1, one, 0, 1, 0, 1, one, 0, 1),
                cublas.cublasDgemm_v2(0, 0, 0, 1, 1, 1, one, 0, 1, 0, 1, one, 0, 1),
                cublas.cublasDgemmBatched(0, 0, 0, 1, 1, 1, one, 0, 1, 0, 1, one, 0, 1, 1)))
        .extracting(cublas::cublasGetStatusName)
        .containsOnly("CUBLAS_STATUS_NOT_INITIALIZED");
  }

  @ParameterizedTest
  @CsvSource({"FLOAT32, 75, 1", "FLOAT64, 90, 32"})
  void theKernelsCompile(DataType type, int architecture, int laneCells) {
    Nvrtc nvrtc = required(() -> Nvrtc.load(LIBRARIES, DRIVER, architecture));
    KernelSource products = ProductSpace.specialize(KernelSource.resource("products.cu"), type);
    KernelSource training =
        CudaTrainingKernels.specialize(KernelSource.resource("training.cu"), type, laneCells);

    assertHolds(
        nvrtc.compile(products),
        "widen",
        "weigh",
        "sparse_scatter",
        "sparse_times",
        "sparse_add_rows");
    assertHolds(
        nvrtc.compile(training), "spread", "fused_gradient", "derivatives", "assign", "approach");
  }

  private static void assertHolds(byte[] cubin, String... functions) {
    String text = new String(cubin, StandardCharsets.ISO_8859_1);
    assertThat(functions).allMatch(function -> text.contains(".text." + function + "\0"));
  }

  private static <T> T required(Supplier<T> library) {
    try {
      return library.get();
    } catch (LockstepException e) {
      Requirements.library(false, e.getMessage());
      throw e;
    }
  }
}
