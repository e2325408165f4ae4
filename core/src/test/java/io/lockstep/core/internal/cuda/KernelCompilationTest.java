package io.lockstep.core.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.jna.NativeLibrary;
import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.block.ColumnKernels.Measure;
import io.lockstep.core.internal.natives.NativeLibraries;
import io.lockstep.core.testing.Requirements;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Compiles with the real NVRTC, which needs no GPU. Nothing is run. */
class KernelCompilationTest {
  private static final NativeLibraries LIBRARIES = new NativeLibraries(List.of());
  private static final int DRIVER = 13_000;
  private static final int HOPPER = 90;
  private static final String ELF = "\177ELF";

  private static final KernelSource ARITHMETIC = KernelSource.resource("arithmetic.cu");
  private static final KernelSource DENSE = KernelSource.resource("dense_columns.cu");
  private static final KernelSource SPARSE = KernelSource.resource("sparse_columns.cu");

  private NativeLibrary library;

  @BeforeEach
  void needsNvrtc() {
    try {
      library = Nvrtc.open(LIBRARIES, DRIVER, HOPPER);
    } catch (LockstepException e) {
      Requirements.library(false, e.getMessage());
    }
  }

  @Test
  void everyBoundFunctionExists() {
    assertThat(Nvrtc.Functions.class.getDeclaredMethods())
        .extracting(Method::getName)
        .isNotEmpty()
        .allSatisfy(
            name -> assertThatCode(() -> library.getFunction(name)).doesNotThrowAnyException());
  }

  @ParameterizedTest
  @EnumSource
  void arithmeticCompilesForEveryOperator(DataType type) {
    for (ReduceOp op : List.of(ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.MAX)) {
      assertCubin(HOPPER, CudaDevice.combining(ARITHMETIC, type, op), "combine");
    }
    if (type.isFloatingPoint()) {
      assertCubin(HOPPER, CudaDevice.dividing(ARITHMETIC, type), "divide");
    }
  }

  @ParameterizedTest
  @EnumSource
  void columnKernelsCompileForNarrowAndWideRows(Measure measure) {
    for (DataType type : List.of(DataType.FLOAT32, DataType.FLOAT64)) {
      assertDense(HOPPER, type, measure, 256);
      assertDense(HOPPER, type, measure, (1 << 20) + 1);
      if (measure != Measure.ALL_BUT_NAN) {
        assertSparse(HOPPER, type, measure);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {75, 80, 89})
  void everyKernelCompilesForOlderGpus(int architecture) {
    assertCubin(
        architecture, CudaDevice.combining(ARITHMETIC, DataType.FLOAT16, ReduceOp.MIN), "combine");
    assertCubin(architecture, CudaDevice.dividing(ARITHMETIC, DataType.BFLOAT16), "divide");
    assertDense(architecture, DataType.FLOAT32, Measure.ALL, 1 << 20);
    assertSparse(architecture, DataType.FLOAT64, Measure.ALL);
  }

  @Test
  void aGpuNewerThanNvrtcGetsPtxThatLoadsSixteenBytesAtOnce() {
    String ptx = compile(990, dense(DataType.FLOAT32, Measure.SUMS, 256));

    assertThat(ptx)
        .contains(".entry scan", ".entry fold", ".maxntid " + Kernel.BLOCK_THREADS)
        .containsPattern("ld\\.global[.a-z]*\\.(v4\\.[fb]32|v2\\.[ub]64)")
        .endsWith("\0");
  }

  @Test
  void aGpuOlderThanNvrtcIsRefused() {
    assertThatThrownBy(() -> Nvrtc.load(LIBRARIES, DRIVER, 35))
        .isInstanceOf(LockstepException.class)
        .hasMessageContaining("is too new for sm_35");
  }

  @Test
  void aCompilationErrorGivesItsFileAndLine() {
    var source = new KernelSource("bad.cu", "", "\nint x = missing;").define("A", 1);

    assertThatThrownBy(() -> compile(HOPPER, source))
        .isInstanceOf(LockstepException.class)
        .hasMessageContainingAll("bad.cu(2)", "missing");
  }

  private static void assertDense(int architecture, DataType type, Measure measure, int width) {
    assertCubin(architecture, dense(type, measure, width), "scan", "fold");
  }

  private static void assertSparse(int architecture, DataType type, Measure measure) {
    KernelSource source = CudaColumnKernels.specialize(SPARSE, type, measure);
    assertCubin(architecture, source, "start", "add_sums", "add_spread", "finish");
  }

  private static KernelSource dense(DataType type, Measure measure, int width) {
    return CudaColumnKernels.specialize(
        CudaColumnKernels.specialize(DENSE, type, measure), Stripes.of(type, width));
  }

  private static void assertCubin(int architecture, KernelSource source, String... functions) {
    String cubin = compile(architecture, source);
    assertThat(cubin.substring(0, ELF.length())).isEqualTo(ELF);
    for (String function : functions) {
      assertThat(cubin.contains(".text." + function + "\0")).as(function).isTrue();
    }
  }

  private static String compile(int architecture, KernelSource source) {
    byte[] image = Nvrtc.load(LIBRARIES, DRIVER, architecture).compile(source);
    return new String(image, StandardCharsets.ISO_8859_1);
  }
}
