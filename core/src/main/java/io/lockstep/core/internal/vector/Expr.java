package io.lockstep.core.internal.vector;

import static io.lockstep.core.DataType.FLOAT32;
import static io.lockstep.core.DataType.FLOAT64;
import static io.lockstep.core.DataType.INT32;
import static io.lockstep.core.DataType.INT64;

import io.lockstep.core.DataType;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An immutable element-wise expression over sources of type {@code S}. Operands are promoted as in
 * Java. Its methods recurse, so whoever builds one keeps it to {@link #MAX_SIZE} or so.
 */
public final class Expr<S extends Serializable> implements Serializable {
  /** The most nodes worth fusing: beyond it, a kernel is slow to compile and short of registers. */
  public static final int MAX_SIZE = 96;

  private static final long serialVersionUID = 1L;
  private static final long GOLDEN_GAMMA = 0x9e3779b97f4a7c15L;

  private final Op op;
  private final DataType type;
  private final List<Expr<S>> arguments;
  private final long word;
  private final @Nullable S source;
  private final Program.@Nullable Lambda lambda;

  private Expr(
      Op op,
      DataType type,
      List<Expr<S>> arguments,
      long word,
      @Nullable S source,
      Program.@Nullable Lambda lambda) {
    this.op = op;
    this.type = type;
    this.arguments = arguments;
    this.word = word;
    this.source = source;
    this.lambda = lambda;
  }

  private Expr(Op op, DataType type, List<Expr<S>> arguments) {
    this(op, type, arguments, 0, null, null);
  }

  public static <S extends Serializable> Expr<S> input(S source, DataType type) {
    return new Expr<>(Op.INPUT, type, List.of(), 0, source, null);
  }

  /** The value, converted to the type as by a Java cast. */
  public static <S extends Serializable> Expr<S> scalar(Number value, DataType type) {
    long word =
        switch (type) {
          case FLOAT64 -> Double.doubleToRawLongBits(value.doubleValue());
          case FLOAT32 -> Double.doubleToRawLongBits(value.floatValue());
          case INT32 -> value.intValue();
          default -> value.longValue();
        };
    return new Expr<>(Op.SCALAR, type, List.of(), word, null, null);
  }

  /** The global index, in a block that starts at {@code first}. */
  public static <S extends Serializable> Expr<S> index(long first) {
    return new Expr<S>(Op.POSITION, INT64, List.of()).with(Op.ADD, first);
  }

  public DataType type() {
    return type;
  }

  /** A scalar to go with this. It takes this type only if that loses nothing of it. */
  public Expr<S> beside(Number value) {
    if (type.isFloatingPoint()) {
      return scalar(value, value.floatValue() == value.doubleValue() ? type : FLOAT64);
    } else if (value instanceof Integer || value instanceof Short || value instanceof Byte) {
      return scalar(value, type);
    }
    return scalar(value, value instanceof Long ? INT64 : FLOAT64);
  }

  public Expr<S> cast(DataType target) {
    return target == type ? this : new Expr<>(Op.CAST, target, List.of(this));
  }

  /** As a double or a long, in which sums are taken. */
  public Expr<S> wide() {
    return cast(type.isFloatingPoint() ? FLOAT64 : INT64);
  }

  /**
   * A function of one number. Integers are whole already, and other functions make them doubles.
   */
  public Expr<S> apply(Op function) {
    if (type.isFloatingPoint() || function == Op.NEGATE || function == Op.ABS) {
      return new Expr<>(function, type, List.of(this));
    }
    boolean rounds = function == Op.FLOOR || function == Op.CEIL || function == Op.RINT;
    return rounds ? this : cast(FLOAT64).apply(function);
  }

  /** Floats stay floats: only the result is rounded, never the scalar. */
  public Expr<S> with(Op operator, Number other) {
    Expr<S> result = with(operator, beside(other));
    return type == FLOAT32 && result.type == FLOAT64 ? result.cast(FLOAT32) : result;
  }

  public Expr<S> with(Op operator, Expr<S> other) {
    DataType common = promoted(type, other.type);
    if (!common.isFloatingPoint() && (operator == Op.DIVIDE || operator == Op.POW)) {
      common = FLOAT64;
    }
    boolean compares = operator == Op.LESS || operator == Op.LESS_OR_EQUAL || operator == Op.EQUAL;
    return new Expr<>(
        operator, compares ? INT32 : common, List.of(cast(common), other.cast(common)));
  }

  /** 1 where this is zero, and 0 elsewhere. */
  public Expr<S> not() {
    return with(Op.EQUAL, 0);
  }

  /** 0 where this is zero, and 1 elsewhere. */
  public Expr<S> truth() {
    return not().not();
  }

  /** This where the condition is not zero, and {@code other} elsewhere. */
  public Expr<S> where(Expr<S> condition, Expr<S> other) {
    DataType common = promoted(type, other.type);
    Expr<S> mask = condition.type.isFloatingPoint() ? condition.truth() : condition;
    return new Expr<>(Op.WHERE, common, List.of(mask, cast(common), other.cast(common)));
  }

  public Expr<S> where(Expr<S> condition, Number other) {
    return where(condition, type == FLOAT32 ? scalar(other, type) : beside(other));
  }

  public Expr<S> map(Program.Lambda function) {
    return new Expr<>(Op.MAP, FLOAT64, List.of(cast(FLOAT64)), 0, null, function);
  }

  /** Integers of the same width that sort as these values do, with NaN last. */
  public Expr<S> key() {
    return type.isFloatingPoint()
        ? new Expr<>(Op.KEY, type == FLOAT32 ? INT32 : INT64, List.of(this))
        : this;
  }

  /** The values of this type that these are the keys of. */
  public Expr<S> unkey(DataType target) {
    return target.isFloatingPoint() ? new Expr<>(Op.UNKEY, target, List.of(this)) : this;
  }

  /** Longs that are least at the minimum. As in {@code Math.min}, that is NaN if there is one. */
  public Expr<S> minimumKey() {
    return nanFirst(wide().key());
  }

  /** Longs that are least at the maximum. */
  public Expr<S> maximumKey() {
    return nanFirst(Expr.<S>scalar(-1, INT64).with(Op.SUBTRACT, wide().key()));
  }

  /** Taking this as a position in the SplitMix64 sequence of the seed, the double found there. */
  public Expr<S> uniform(long seed) {
    // Seeds that differ by a multiple of the step would give one sequence, shifted.
    long start = new SplittableRandom(seed).nextLong();
    return new Expr<>(
        Op.UNIFORM, FLOAT64, List.of(with(Op.MULTIPLY, GOLDEN_GAMMA).with(Op.ADD, start)));
  }

  /** The distinct sources, in the order of the program's inputs. */
  public List<S> sources() {
    List<S> sources = new ArrayList<>();
    flatten(new IdentityHashMap<>(), new ArrayList<>(), sources);
    return sources;
  }

  /** The same expression over other sources. */
  public Expr<S> withSources(UnaryOperator<S> replace) {
    return withSources(replace, new IdentityHashMap<>());
  }

  private Expr<S> withSources(UnaryOperator<S> replace, IdentityHashMap<Expr<S>, Expr<S>> done) {
    Expr<S> copy = done.get(this);
    if (copy == null) {
      List<Expr<S>> copies =
          arguments.stream().map(each -> each.withSources(replace, done)).toList();
      copy =
          new Expr<>(op, type, copies, word, source == null ? null : replace.apply(source), lambda);
      done.put(this, copy);
    }
    return copy;
  }

  public Program program() {
    List<Program.Step> steps = new ArrayList<>();
    flatten(new IdentityHashMap<>(), steps, new ArrayList<>());
    return new Program(steps);
  }

  private Expr<S> nanFirst(Expr<S> keys) {
    return type.isFloatingPoint()
        ? keys.where(with(Op.EQUAL, this), scalar(Long.MIN_VALUE, INT64))
        : keys;
  }

  private int flatten(
      IdentityHashMap<Expr<S>, Integer> done, List<Program.Step> steps, List<S> sources) {
    Integer known = done.get(this);
    if (known != null) {
      return known;
    }
    List<Integer> positions = new ArrayList<>();
    arguments.forEach(argument -> positions.add(argument.flatten(done, steps, sources)));
    if (source != null && !sources.contains(source)) {
      sources.add(source);
    }
    var step =
        new Program.Step(
            op, type, positions, source == null ? word : sources.indexOf(source), lambda);
    // Equal scalars stay apart, so that the kernel's source does not depend on their values.
    int position = op == Op.SCALAR ? -1 : steps.indexOf(step);
    if (position < 0) {
      position = steps.size();
      steps.add(step);
    }
    done.put(this, position);
    return position;
  }

  private static DataType promoted(DataType a, DataType b) {
    return Stream.of(FLOAT64, FLOAT32, INT64)
        .filter(type -> a == type || b == type)
        .findFirst()
        .orElse(INT32);
  }
}
