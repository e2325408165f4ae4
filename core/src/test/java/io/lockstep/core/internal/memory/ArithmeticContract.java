package io.lockstep.core.internal.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.DataType;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.compute.KernelsUnderTest;
import java.util.Map;
import java.util.Random;
import java.util.function.DoubleBinaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Holds the arithmetic of collectives to Java's, on values that every type has. */
public interface ArithmeticContract extends KernelsUnderTest {
  @ParameterizedTest
  @EnumSource
  default void combiningAndDividingMatchJava(DataType type) {
    Map<ReduceOp, DoubleBinaryOperator> operators =
        Map.of(
            ReduceOp.SUM,
            Double::sum,
            ReduceOp.PRODUCT,
            (a, b) -> a * b,
            ReduceOp.MIN,
            Math::min,
            ReduceOp.MAX,
            Math::max);
    double[] left = new Random(1).ints(1031, -11, 12).asDoubleStream().toArray();
    double[] right = new Random(2).ints(left.length, 1, 12).asDoubleStream().toArray();
    if (type.isFloatingPoint()) {
      left[3] = right[5] = Double.NaN;
    }
    int divisor = type.isFloatingPoint() ? 4 : 1;

    operators.forEach(
        (op, java) -> {
          Region result = placeAs(type, left);
          new Arithmetic().combine(result, result, placeAs(type, right), op);
          if (divisor > 1) {
            new Arithmetic().divide(result, divisor);
          }
          Region host = Region.of(Elements.read(result, new byte[(int) result.bytes()])).as(type);
          assertThat(
                  IntStream.range(0, left.length)
                      .mapToDouble(i -> Elements.first(host.slice(i, 1)).doubleValue())
                      .toArray())
              .as("%s", op)
              .isEqualTo(
                  IntStream.range(0, left.length)
                      .mapToDouble(i -> java.applyAsDouble(left[i], right[i]) / divisor)
                      .toArray());
        });
  }

  private Region placeAs(DataType type, double[] values) {
    byte[] bytes = new byte[values.length * type.bytes()];
    for (int i = 0; i < values.length; i++) {
      Elements.of(type, values[i]).copyTo(Region.of(bytes).as(type).slice(i, 1));
    }
    return place(bytes).as(type);
  }
}
