package io.lockstep.core.internal.vector;

import io.lockstep.core.DataType;
import java.util.function.DoubleUnaryOperator;

/** The host's element-wise loops. Each is a method of its own, which the JIT can vectorize. */
final class Loops {
  /** Fills the first {@code n} of {@code r}. A function of one number ignores {@code b}. */
  interface Loop<R, A> {
    void run(R r, A a, A b, int n);
  }

  private Loops() {}

  static Loop<double[], double[]> ofDoubles(Op op) {
    return switch (op) {
      case ADD ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = a[i] + b[i];
          };
      case SUBTRACT ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = a[i] - b[i];
          };
      case MULTIPLY ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = a[i] * b[i];
          };
      case DIVIDE ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = a[i] / b[i];
          };
      case POW ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = Math.pow(a[i], b[i]);
          };
      case MIN ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = Math.min(a[i], b[i]);
          };
      case MAX ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = Math.max(a[i], b[i]);
          };
      case NEGATE ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = -a[i];
          };
      case ABS ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = Math.abs(a[i]);
          };
      case SQRT ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = Math.sqrt(a[i]);
          };
      case EXP -> calling(Math::exp);
      case LOG -> calling(Math::log);
      case LOG1P -> calling(Math::log1p);
      case SIN -> calling(Math::sin);
      case COS -> calling(Math::cos);
      case TAN -> calling(Math::tan);
      case TANH -> calling(Math::tanh);
      case FLOOR -> calling(Math::floor);
      case CEIL -> calling(Math::ceil);
      case RINT -> calling(Math::rint);
      default -> throw new IllegalArgumentException(op + " is no function of doubles.");
    };
  }

  static Loop<double[], double[]> calling(DoubleUnaryOperator function) {
    return (r, a, b, n) -> {
      for (int i = 0; i < n; i++) r[i] = function.applyAsDouble(a[i]);
    };
  }

  static Loop<long[], long[]> ofLongs(Op op) {
    return switch (op) {
      case CAST -> (r, a, b, n) -> System.arraycopy(a, 0, r, 0, n);
      case ADD ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = a[i] + b[i];
          };
      case SUBTRACT ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = a[i] - b[i];
          };
      case MULTIPLY ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = a[i] * b[i];
          };
      case MIN ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = Math.min(a[i], b[i]);
          };
      case MAX ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = Math.max(a[i], b[i]);
          };
      case NEGATE ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = -a[i];
          };
      case ABS ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = Math.abs(a[i]);
          };
      case LESS ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = a[i] < b[i] ? 1 : 0;
          };
      case LESS_OR_EQUAL ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = a[i] <= b[i] ? 1 : 0;
          };
      case EQUAL ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = a[i] == b[i] ? 1 : 0;
          };
      default -> throw new IllegalArgumentException(op + " is no function of longs.");
    };
  }

  static Loop<long[], double[]> toLongs(Op op, DataType result) {
    boolean narrow = result == DataType.INT32;
    return switch (op) {
      case CAST ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = narrow ? (int) a[i] : (long) a[i];
          };
      case KEY ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = narrow ? Keys.of((float) a[i]) : Keys.of(a[i]);
          };
      case LESS ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = a[i] < b[i] ? 1 : 0;
          };
      case LESS_OR_EQUAL ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = a[i] <= b[i] ? 1 : 0;
          };
      case EQUAL ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = a[i] == b[i] ? 1 : 0;
          };
      default -> throw new IllegalArgumentException(op + " makes no longs of doubles.");
    };
  }

  static Loop<double[], long[]> toDoubles(Op op, DataType result) {
    boolean narrow = result == DataType.FLOAT32;
    return switch (op) {
      case CAST ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = narrow ? (float) a[i] : (double) a[i];
          };
      case UNKEY ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = Keys.toDouble(a[i], result);
          };
      case UNIFORM ->
          (r, a, b, n) -> {
            for (int i = 0; i < n; i++) r[i] = uniform(a[i]);
          };
      default -> throw new IllegalArgumentException(op + " makes no doubles of longs.");
    };
  }

  /** SplitMix64's output function. */
  private static double uniform(long state) {
    long z = (state ^ (state >>> 30)) * 0xbf58476d1ce4e5b9L;
    z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL;
    return (double) ((z ^ (z >>> 31)) >>> 11) * 0x1p-53;
  }
}
