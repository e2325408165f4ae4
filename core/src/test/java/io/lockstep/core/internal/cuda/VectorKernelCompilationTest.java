package io.lockstep.core.internal.cuda;

import static io.lockstep.core.DataType.FLOAT32;
import static io.lockstep.core.DataType.FLOAT64;
import static io.lockstep.core.DataType.INT32;
import static io.lockstep.core.DataType.INT64;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.natives.NativeLibraries;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.core.internal.vector.Fold;
import io.lockstep.core.internal.vector.Op;
import io.lockstep.core.internal.vector.Program;
import io.lockstep.core.testing.Requirements;
import java.nio.charset.StandardCharsets;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Compiles the vectors' kernels with the real NVRTC, which needs no GPU. Nothing is run. */
class VectorKernelCompilationTest {
  private static final NativeLibraries LIBRARIES = new NativeLibraries(List.of());
  private static final List<DataType> TYPES = List.of(FLOAT32, FLOAT64, INT32, INT64);

  @Test
  void everyOperationCompilesForEveryType() {
    Set<Op> covered = new HashSet<>();
    for (DataType type : TYPES) {
      Expr<String> x = Expr.input("x", type);
      Expr<String> all = x.where(Expr.<String>index(5).uniform(1), x.key().unkey(type));
      for (Op op : EnumSet.range(Op.ADD, Op.MAX)) all = all.with(op, x).cast(type);
      for (Op op : EnumSet.range(Op.NEGATE, Op.RINT)) all = all.apply(op).cast(type);
      for (Op op : EnumSet.range(Op.LESS, Op.EQUAL)) all = all.with(op, 2).cast(type);
      for (DataType other : TYPES) all = all.cast(other).cast(type);
      all.program().steps().forEach(step -> covered.add(step.op()));
      assertCompiles(90, FusedSource.of(all.program(), null), "fused");
    }
    assertThat(covered).isEqualTo(EnumSet.complementOf(EnumSet.of(Op.MAP)));
  }

  @Test
  void everyFoldCompiles() {
    Expr<String> x =
        Expr.input("x", FLOAT32).with(Op.MULTIPLY, 2).with(Op.ADD, Expr.input("y", FLOAT64));
    assertCompiles(75, FusedSource.of(x.program(), Fold.SUM), "fused");
    assertCompiles(75, FusedSource.of(x.program(), Fold.MOMENTS), "fused");
    assertCompiles(75, FusedSource.of(x.maximumKey().program(), Fold.LEAST), "fused");
    assertCompiles(75, FusedSource.of(x.cast(INT64).program(), Fold.LONG_SUM), "fused");
    assertCompiles(
        75, FusedSource.of(x.cast(INT64).program(), new Fold(Fold.Kind.COUNTS, 9)), "fused");
  }

  @Test
  void theKernelsForScansFiltersAndSortsCompile() {
    for (DataType type : List.of(INT32, INT64, FLOAT64)) {
      assertCompiles(
          75,
          CudaVectorKernels.orderSource(type),
          "strided_copy",
          "stretch_sums",
          "scan",
          "count_kept",
          "compact",
          "count_digits",
          "scatter_digits",
          "count_up_to");
    }
  }

  @Test
  void scalarsAreNoPartOfTheSource() {
    Expr<String> x = Expr.input("x", FLOAT64);
    Program equal = x.with(Op.ADD, 1).with(Op.MULTIPLY, 1).program();
    Program unequal = x.with(Op.ADD, 2).with(Op.MULTIPLY, 0.5).program();

    assertThat(FusedSource.of(equal, Fold.SUM)).isEqualTo(FusedSource.of(unequal, Fold.SUM));
    assertThat(FusedSource.arguments(unequal, List.of(new Region(null, 256, FLOAT64, 1, null))))
        .containsExactly(256L, Double.doubleToLongBits(2), Double.doubleToLongBits(0.5));
  }

  @Test
  void theCacheDropsTheSourceThatWentUnusedTheLongest() {
    var cache = new RecentlyUsed<String>(2);

    assertThat(Stream.of("a", "b", "a", "c", "a", "b").flatMap(key -> cache.use(key).stream()))
        .containsExactly("b", "c");
  }

  private static void assertCompiles(int architecture, KernelSource source, String... functions) {
    try {
      Nvrtc.open(LIBRARIES, 13_000, architecture);
    } catch (LockstepException e) {
      Requirements.library(false, e.getMessage());
    }
    String cubin =
        new String(
            Nvrtc.load(LIBRARIES, 13_000, architecture).compile(source),
            StandardCharsets.ISO_8859_1);
    for (String function : functions) {
      assertThat(cubin.contains(".text." + function + "\0")).as(function).isTrue();
    }
  }
}
