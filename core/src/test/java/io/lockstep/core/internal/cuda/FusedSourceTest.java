package io.lockstep.core.internal.cuda;

import static io.lockstep.core.DataType.FLOAT64;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.core.internal.vector.Fold;
import io.lockstep.core.internal.vector.Op;
import io.lockstep.core.internal.vector.Program;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FusedSourceTest {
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
}
