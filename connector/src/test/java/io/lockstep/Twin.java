package io.lockstep;

import static io.lockstep.core.DataType.FLOAT32;
import static io.lockstep.core.DataType.FLOAT64;
import static io.lockstep.core.DataType.INT32;
import static io.lockstep.core.DataType.INT64;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.DataType;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntFunction;
import java.util.function.LongBinaryOperator;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A vector beside the plain Java array that it must equal. */
@SuppressWarnings("ArrayRecordComponent") // Twins are never compared.
record Twin(DistributedVector vector, DataType type, Number[] values) implements Serializable {
  static final List<DataType> TYPES = List.of(FLOAT64, FLOAT32, INT64, INT32);

  private record Binary(
      BinaryOperator<DistributedVector> ofVectors,
      BiFunction<DistributedVector, Number, DistributedVector> ofScalar,
      DoubleBinaryOperator ofDoubles,
      LongBinaryOperator ofLongs,
      boolean compares) {}

  private record Unary(UnaryOperator<DistributedVector> ofVector, DoubleUnaryOperator ofDouble) {}

  private static final List<Binary> BINARY =
      List.of(
          new Binary(
              DistributedVector::plus,
              DistributedVector::plus,
              (a, b) -> a + b,
              (a, b) -> a + b,
              false),
          new Binary(
              DistributedVector::minus,
              DistributedVector::minus,
              (a, b) -> a - b,
              (a, b) -> a - b,
              false),
          new Binary(
              DistributedVector::times,
              DistributedVector::times,
              (a, b) -> a * b,
              (a, b) -> a * b,
              false),
          new Binary(
              DistributedVector::divide, DistributedVector::divide, (a, b) -> a / b, null, false),
          new Binary(
              DistributedVector::minimum, DistributedVector::minimum, Math::min, Math::min, false),
          new Binary(
              DistributedVector::maximum, DistributedVector::maximum, Math::max, Math::max, false),
          new Binary(
              DistributedVector::less,
              DistributedVector::less,
              (a, b) -> a < b ? 1 : 0,
              (a, b) -> a < b ? 1 : 0,
              true),
          new Binary(
              DistributedVector::lessOrEqual,
              DistributedVector::lessOrEqual,
              (a, b) -> a <= b ? 1 : 0,
              (a, b) -> a <= b ? 1 : 0,
              true),
          new Binary(
              DistributedVector::greater,
              DistributedVector::greater,
              (a, b) -> a > b ? 1 : 0,
              (a, b) -> a > b ? 1 : 0,
              true),
          new Binary(
              DistributedVector::greaterOrEqual,
              DistributedVector::greaterOrEqual,
              (a, b) -> a >= b ? 1 : 0,
              (a, b) -> a >= b ? 1 : 0,
              true),
          new Binary(
              DistributedVector::notEqual,
              DistributedVector::notEqual,
              (a, b) -> a != b ? 1 : 0,
              (a, b) -> a != b ? 1 : 0,
              true));

  /** Functions whose every bit is defined, on the GPU too. */
  private static final List<Unary> UNARY =
      List.of(
          new Unary(DistributedVector::negate, a -> -a),
          new Unary(DistributedVector::abs, Math::abs),
          new Unary(DistributedVector::sqrt, Math::sqrt),
          new Unary(DistributedVector::floor, Math::floor),
          new Unary(DistributedVector::ceil, Math::ceil),
          new Unary(DistributedVector::rint, Math::rint));

  /** Many ties, and every awkward value. */
  static Number[] randomValues(Random random, DataType type, int length) {
    List<Number> awkward =
        List.of(
            Double.NaN,
            -0.0,
            0.0,
            Double.NEGATIVE_INFINITY,
            Double.POSITIVE_INFINITY,
            Long.MAX_VALUE - 1,
            Integer.MIN_VALUE);
    return IntStream.range(0, length)
        .mapToObj(
            i ->
                switch (random.nextInt(i < length / 2 ? 2 : 3)) {
                  case 0 -> (Number) (random.nextGaussian() * 1000);
                  case 1 -> (Number) (random.nextInt(7) - 3);
                  default -> awkward.get(random.nextInt(awkward.size()));
                })
        .map(value -> cast(value, type))
        .toArray(Number[]::new);
  }

  static Twin randomExpression(Random random, List<Twin> leaves, int depth) {
    if (depth == 0) {
      return leaves.get(random.nextInt(leaves.size()));
    }
    Twin a = randomExpression(random, leaves, depth - 1);
    Supplier<Twin> other = () -> randomExpression(random, leaves, random.nextInt(depth));
    Binary binary = BINARY.get(random.nextInt(BINARY.size()));
    return switch (random.nextInt(8)) {
      case 0 -> a.cast(TYPES.get(random.nextInt(TYPES.size())));
      case 1 ->
          a.cast(a.type.isFloatingPoint() ? a.type : FLOAT64)
              .apply(UNARY.get(random.nextInt(UNARY.size())));
      case 2 -> a.where(other.get(), other.get());
      case 3 ->
          a.cast(FLOAT64).apply(new Unary(x -> x.map(value -> value / 3), value -> value / 3));
      case 4 ->
          a.withScalar(binary, List.<Number>of(0.1, 3, 3L, 16_777_217).get(random.nextInt(4)));
      default -> a.with(binary, other.get());
    };
  }

  Twin like(DistributedVector other, Stream<Number> expected) {
    return new Twin(other, type, expected.toArray(Number[]::new));
  }

  double[] doubles() {
    return Arrays.stream(values).mapToDouble(Number::doubleValue).toArray();
  }

  long[] longs() {
    return Arrays.stream(values).mapToLong(Number::longValue).toArray();
  }

  Comparator<Number> order() {
    return type.isFloatingPoint()
        ? Comparator.comparingDouble(Number::doubleValue)
        : Comparator.comparingLong(Number::longValue);
  }

  void check() {
    assertThat(vector.type()).isEqualTo(type);
    assertThat(vector.length()).isEqualTo(values.length);
    if (type.isFloatingPoint()) {
      assertThat(Arrays.mismatch(vector.toArray(), doubles()))
          .as("first difference in %s", vector)
          .isEqualTo(-1);
    } else {
      assertThat(Arrays.mismatch(vector.toLongArray(), longs()))
          .as("first difference in %s", vector)
          .isEqualTo(-1);
    }
  }

  void checkAndClose() {
    check();
    vector.close();
  }

  private Twin cast(DataType target) {
    return of(vector.cast(target), target, i -> values[i]);
  }

  private Twin apply(Unary function) {
    return of(
        function.ofVector.apply(vector),
        type,
        i -> function.ofDouble.applyAsDouble(values[i].doubleValue()));
  }

  private Twin where(Twin condition, Twin other) {
    return of(
        vector.where(condition.vector, other.vector),
        promoted(other.type),
        i -> condition.values[i].doubleValue() != 0 ? values[i] : other.values[i]);
  }

  private Twin with(Binary op, Twin other) {
    return combine(
        op.ofVectors.apply(vector, other.vector), op, promoted(other.type), i -> other.values[i]);
  }

  private Twin withScalar(Binary op, Number scalar) {
    DataType common =
        scalar instanceof Double || type.isFloatingPoint()
            ? FLOAT64
            : promoted(scalar instanceof Long ? INT64 : INT32);
    Twin wide = combine(op.ofScalar.apply(vector, scalar), op, common, i -> scalar);
    return type == FLOAT32 && !op.compares ? of(wide.vector, FLOAT32, i -> wide.values[i]) : wide;
  }

  private Twin combine(
      DistributedVector result, Binary op, DataType promoted, IntFunction<Number> other) {
    DataType common = op.ofLongs == null && !promoted.isFloatingPoint() ? FLOAT64 : promoted;
    return of(
        result,
        op.compares ? INT32 : common,
        i -> {
          Number a = cast(values[i], common);
          Number b = cast(other.apply(i), common);
          return common.isFloatingPoint()
              ? (Number) op.ofDoubles.applyAsDouble(a.doubleValue(), b.doubleValue())
              : (Number) op.ofLongs.applyAsLong(a.longValue(), b.longValue());
        });
  }

  private DataType promoted(DataType other) {
    return TYPES.get(Math.min(TYPES.indexOf(type), TYPES.indexOf(other)));
  }

  private Twin of(DistributedVector result, DataType target, IntFunction<Number> value) {
    return new Twin(
        result,
        target,
        IntStream.range(0, values.length)
            .mapToObj(i -> cast(value.apply(i), target))
            .toArray(Number[]::new));
  }

  private static Number cast(Number value, DataType type) {
    return switch (type) {
      case FLOAT64 -> (Number) value.doubleValue();
      case FLOAT32 -> (Number) value.floatValue();
      case INT64 -> (Number) value.longValue();
      default -> (Number) value.intValue();
    };
  }
}
