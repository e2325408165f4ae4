package io.lockstep.internal.vector;

import static java.lang.Double.longBitsToDouble;

import io.lockstep.DistributedVector;
import io.lockstep.core.DataType;
import io.lockstep.core.internal.vector.Algorithms;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.core.internal.vector.Fold;
import io.lockstep.core.internal.vector.Keys;
import io.lockstep.core.internal.vector.Op;
import io.lockstep.internal.resident.Operand;
import io.lockstep.internal.resident.Operation;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Folds of expressions, and how their words become a result. The steps that a fold adds never cut
 * an expression short, since nobody could close what that would store.
 */
public final class Query<T> {
  private final String name;
  private final List<Expr<Operand>> exprs;
  private final List<Fold> folds;
  private final Function<List<long[]>, T> finish;

  private Query(
      String name, List<Expr<Operand>> exprs, List<Fold> folds, Function<List<long[]>, T> finish) {
    this.name = name;
    this.exprs = exprs;
    this.folds = folds;
    this.finish = finish;
  }

  public T get() {
    return finish.apply(exprs.isEmpty() ? List.of() : Expressions.run(name, exprs, job(folds)));
  }

  public CompletableFuture<T> async() {
    return exprs.isEmpty()
        ? CompletableFuture.completedFuture(get())
        : Operation.runAsync(
                name, Expressions.operands(exprs), () -> Expressions.bind(name, exprs, job(folds)))
            .thenApply(finish);
  }

  public <U> Query<U> map(Function<T, U> function) {
    return new Query<>(name, exprs, folds, finish.andThen(function));
  }

  public static <T> Query<List<T>> together(List<Query<? extends T>> queries) {
    return new Query<>(
        queries.stream().map(query -> query.name).collect(Collectors.joining(", ")),
        queries.stream().flatMap(query -> query.exprs.stream()).toList(),
        queries.stream().flatMap(query -> query.folds.stream()).toList(),
        words -> {
          List<T> results = new ArrayList<>();
          int next = 0;
          for (Query<? extends T> query : queries) {
            results.add(query.finish.apply(words.subList(next, next + query.folds.size())));
            next += query.folds.size();
          }
          return List.copyOf(results);
        });
  }

  /** A {@code Double} or a {@code Long}. */
  public static Query<Number> sum(DistributedVector x) {
    return sum(LazyVector.exprOf(x));
  }

  private static Query<Number> sum(Expr<Operand> terms) {
    Expr<Operand> values = terms.wide();
    return of(
        "sum",
        values,
        Fold.sumOf(values.type()),
        words ->
            values.type().isFloatingPoint()
                ? (Number) longBitsToDouble(words[0])
                : (Number) words[0]);
  }

  /** The sum of the products, each taken in a double or a long. */
  public static Query<Number> dot(DistributedVector x, DistributedVector y) {
    return sum(LazyVector.exprOf(x).wide().with(Op.MULTIPLY, ((LazyVector) x).operand(y).wide()));
  }

  public static Query<Double> mean(DistributedVector x) {
    double length = (double) x.length();
    return sum(doubles(x)).map(sum -> sum.doubleValue() / length);
  }

  public static Query<Double> norm1(DistributedVector x) {
    return sum(doubles(x).apply(Op.ABS)).map(Number::doubleValue);
  }

  public static Query<Double> norm2(DistributedVector x) {
    Expr<Operand> values = doubles(x);
    return sum(values.with(Op.MULTIPLY, values)).map(sum -> Math.sqrt(sum.doubleValue()));
  }

  public static Query<Double> normInf(DistributedVector x) {
    return x.length() == 0
        ? norm1(x)
        : maximum(doubles(x).apply(Op.ABS)).map(greatest -> greatest.value().doubleValue());
  }

  /** How many elements are not zero. */
  public static Query<Long> count(DistributedVector x) {
    return sum(LazyVector.exprOf(x).truth()).map(Number::longValue);
  }

  public static Query<Double> variance(DistributedVector x) {
    return of(
        "variance",
        doubles(x),
        Fold.MOMENTS,
        words -> words[0] < 2 ? Double.NaN : longBitsToDouble(words[2]) / (double) (words[0] - 1));
  }

  /** The least value, as a {@code Double} or a {@code Long}, and its first index. */
  public record Extreme(Number value, long index) {}

  public static Query<Extreme> minimum(DistributedVector x) {
    Limits.checkNotEmpty(x.length(), "minimum");
    DataType type = x.type();
    return of(
        "minimum",
        LazyVector.exprOf(x).minimumKey(),
        Fold.LEAST,
        words -> extreme(type, words[0], words));
  }

  public static Query<Extreme> maximum(DistributedVector x) {
    Limits.checkNotEmpty(x.length(), "maximum");
    return maximum(LazyVector.exprOf(x));
  }

  private static Query<Extreme> maximum(Expr<Operand> values) {
    DataType type = values.type();
    return of("maximum", values.maximumKey(), Fold.LEAST, words -> extreme(type, ~words[0], words));
  }

  public static Query<long[]> histogram(DistributedVector x, double low, double high, int bins) {
    Limits.checkRange("The number of bins", bins, 1, Limits.RESULTS);
    if (!(low < high && Double.isFinite((high - low) * bins))) {
      throw new IllegalArgumentException(
          "A histogram cannot go from %s to %s. Give finite bounds, the lower one first."
              .formatted(low, high));
    }
    Expr<Operand> value = doubles(x);
    Expr<Operand> inside =
        value
            .beside(low)
            .with(Op.LESS_OR_EQUAL, value)
            .with(Op.MIN, value.with(Op.LESS_OR_EQUAL, high));
    Expr<Operand> bin =
        value
            .with(Op.SUBTRACT, low)
            .with(Op.MULTIPLY, bins)
            .with(Op.DIVIDE, high - low)
            .cast(DataType.INT64)
            .with(Op.MIN, bins - 1);
    return of("histogram", bin.where(inside, -1), new Fold(Fold.Kind.COUNTS, bins), words -> words);
  }

  private static Expr<Operand> doubles(DistributedVector x) {
    return LazyVector.exprOf(x).cast(DataType.FLOAT64);
  }

  /** The keys of NaN, {@code Long.MIN_VALUE} and its complement, decode to NaN as they are. */
  private static Extreme extreme(DataType type, long key, long[] words) {
    return new Extreme(
        type.isFloatingPoint() ? (Number) Keys.toDouble(key, DataType.FLOAT64) : (Number) key,
        words[1]);
  }

  private static <T> Query<T> of(
      String name, Expr<Operand> expr, Fold fold, Function<long[], T> finish) {
    return new Query<>(name, List.of(expr), List.of(fold), words -> finish.apply(words.get(0)));
  }

  private static Work.Job<List<long[]>> job(List<Fold> folds) {
    return work -> Algorithms.reduce(work.formulas(), folds);
  }
}
