package io.lockstep.internal.vector;

import io.lockstep.DistributedVector;
import io.lockstep.VectorBlock;
import io.lockstep.VectorLayout;
import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.internal.util.CallSite;
import io.lockstep.core.internal.vector.Algorithms;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Distribution;
import io.lockstep.core.internal.vector.Exchange;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.core.internal.vector.Sorting;
import io.lockstep.core.internal.vector.Span;
import io.lockstep.internal.Session;
import io.lockstep.internal.resident.Computation;
import io.lockstep.internal.resident.Lineage;
import io.lockstep.internal.resident.Operand;
import io.lockstep.internal.resident.Operation;
import io.lockstep.internal.resident.RankScope;
import io.lockstep.internal.resident.Resident;
import io.lockstep.internal.resident.RowOrder;
import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link DistributedVector}: a stored vector, or an expression. */
public final class LazyVector extends ElementWiseVector {
  private static final long serialVersionUID = 1L;

  private final @Nullable Operand stored;
  private final Expr<Operand> expression;
  private volatile boolean closed;

  private LazyVector(@Nullable Operand stored, Expr<Operand> expression) {
    this.stored = stored;
    this.expression = expression;
  }

  /** What errors call a vector that the user's present line asks for. */
  public static String describe(String what) {
    return "the vector '%s' from %s".formatted(what, CallSite.find());
  }

  /** Stores a vector now. The caller keeps its operands reachable meanwhile. */
  public static DistributedVector make(
      @Nullable Session session, String name, DataType type, Computation recipe) {
    Operand stored = Resident.make(session, name, recipe);
    return new LazyVector(stored, Expr.input(stored, type));
  }

  public static Expr<Operand> exprOf(DistributedVector vector) {
    return ((LazyVector) vector).expr();
  }

  /**
   * Makes a result that has no checksum to show that a user's function gave other values in a
   * rebuild: sums, whose rounding depends on the ranks, or a matrix. Those values are stored first,
   * under their own checksum.
   */
  public static <T> T withMapsStored(
      List<DistributedVector> operands, Function<List<Expr<Operand>>, T> make) {
    List<DistributedVector> mapped = new ArrayList<>();
    try {
      List<Expr<Operand>> exprs = new ArrayList<>();
      for (DistributedVector operand : operands) {
        Expr<Operand> expr = exprOf(operand);
        if (expr.program().needsHost() && Operation.session(expr.sources()) != null) {
          mapped.add(operand.materialize());
          expr = exprOf(mapped.get(mapped.size() - 1));
        }
        exprs.add(expr);
      }
      return make.apply(exprs);
    } finally {
      Reference.reachabilityFence(operands);
      mapped.forEach(DistributedVector::close);
    }
  }

  @Override
  Expr<Operand> expr() {
    if (stored != null) {
      return Expr.input(stored.current(), type());
    }
    if (closed) {
      throw new IllegalStateException("Cannot use this expression: it is closed. Close it later.");
    }
    return expression;
  }

  /**
   * An expression that has grown too long is cut off, as a result to be stored when it is needed.
   */
  @Override
  DistributedVector derive(Expr<Operand> result) {
    Operation.check(result.sources());
    if (result.program().steps().size() <= Expr.MAX_SIZE) {
      return new LazyVector(null, result);
    }
    String name = "the long expression from " + CallSite.find();
    Computation recipe =
        Expressions.recipe(name, result.type(), List.of(result), LazyVector::compute);
    return new LazyVector(
        null,
        Expr.input(
            Resident.intermediate(name, recipe, Expressions.extent(result), result),
            result.type()));
  }

  @Override
  public long length() {
    return expression.sources().get(0).data().extent().length();
  }

  @Override
  public DataType type() {
    return expression.type();
  }

  @Override
  public VectorLayout layout() {
    return VectorLayout.valueOf(Expressions.extent(expression).kind().name());
  }

  @Override
  public Placement placement() {
    return Expressions.extent(expression).placement();
  }

  @Override
  public DistributedVector materialize() {
    return make("materialize", type(), LazyVector::compute, List.of(expr()));
  }

  @Override
  public DistributedVector redistribute(VectorLayout layout) {
    if (layout == VectorLayout.AS_LOADED) {
      throw new IllegalArgumentException(
          "Only loading gives the layout AS_LOADED. Choose BLOCK, CYCLIC or REPLICATED.");
    }
    Distribution.Kind kind = Distribution.Kind.valueOf(layout.name());
    long length = length();
    return make(
        "redistribute",
        type(),
        work ->
            work.first()
                .compute(
                    Distribution.of(kind, length, work.context().comm().size()),
                    work.first().placement()),
        List.of(expr()));
  }

  @Override
  public DistributedVector to(Placement placement) {
    Objects.requireNonNull(placement, "placement");
    return make(
        "to",
        type(),
        work -> work.first().compute(work.first().distribution(), placement),
        List.of(expr()));
  }

  @Override
  public void assign(DistributedVector values) {
    Resident target = requireStored("assign to");
    List<Expr<Operand>> exprs = List.of(ofSameLength(values).cast(type()), expr());
    Work.Job<Boolean> job =
        work -> {
          work.first().storeIn(work.formulas().get(1).inputs().get(0));
          return true;
        };
    Operation.overwrite(
        "assign",
        target,
        Operand.order(exprs.get(0).sources()),
        Expressions.operands(exprs),
        () -> Expressions.bind("assign", exprs, job));
  }

  @Override
  public DistributedVector prefixSums() {
    return withMapsStored(
        List.of(this),
        operands -> {
          Expr<Operand> wide = operands.get(0).wide();
          return make(
              "prefixSums",
              wide.type(),
              work -> Algorithms.prefixSums(work.first()),
              List.of(wide));
        });
  }

  @Override
  public DistributedVector filter(DistributedVector condition) {
    return make(
        "filter",
        type(),
        work -> Algorithms.filter(work.first(), work.formulas().get(1)),
        List.of(expr(), operand(condition).truth()));
  }

  @Override
  public DistributedVector sort() {
    DataType type = type();
    return inOrderOfValue("sort", work -> Sorting.sort(work.first(), type));
  }

  @Override
  public DistributedVector unique() {
    DataType type = type();
    return inOrderOfValue("unique", work -> Sorting.unique(work.first(), type));
  }

  @Override
  public double[] quantiles(double... fractions) {
    return Fetching.quantiles(expr(), length(), fractions);
  }

  @Override
  public double[] topK(int k) {
    return Fetching.topK(expr(), length(), k);
  }

  @Override
  public DistributedVector slice(long from, long to) {
    if (from < 0 || from > to || to > length()) {
      throw new IndexOutOfBoundsException(
          "The slice from %d up to %d is not within a vector of length %d."
              .formatted(from, to, length()));
    }
    return window("slice", from, to - from);
  }

  @Override
  public DistributedVector shift(long offset) {
    return window("shift", -Math.max(-length(), Math.min(length(), offset)), length());
  }

  @Override
  public double get(long index) {
    return element(index).doubleValue();
  }

  @Override
  public long getLong(long index) {
    return element(index).longValue();
  }

  @Override
  public double[] toArray() {
    return (double[]) Fetching.toArray(expr().cast(DataType.FLOAT64), Span.between(0, length()));
  }

  @Override
  public long[] toLongArray() {
    return (long[]) Fetching.toArray(expr().cast(DataType.INT64), Span.between(0, length()));
  }

  @Override
  public Dataset<Row> toDataFrame() {
    return Partitions.toDataFrame(expr());
  }

  @Override
  public JavaPairRDD<Long, Number> toRDD() {
    return Partitions.toRdd(expr());
  }

  @Override
  public VectorBlock block() {
    RankScope scope = RankScope.current();
    Block block = VectorPiece.block(requireStored("open a block of").address().find(scope.rank()));
    return new OpenBlock(Work.context(scope.rank(), scope.comm(), "a vector"), block.view());
  }

  @Override
  public VectorBlock mutableBlock() {
    VectorBlock block = block();
    Resident target = requireStored("change");
    target.changed(target.order());
    return block;
  }

  @Override
  public void close() {
    closed = true;
    if (stored == null) {
      Lineage.releaseIntermediates(expression.sources());
    } else {
      stored.data().close();
    }
  }

  @Override
  public String toString() {
    return "%s (%s x %d, %s, %s)"
        .formatted(
            stored == null ? "an expression" : stored.data(),
            type(),
            length(),
            layout(),
            placement());
  }

  private Number element(long index) {
    if (index < 0 || index >= length()) {
      throw new IndexOutOfBoundsException(
          "Index %d is out of range for a vector of length %d.".formatted(index, length()));
    }
    return (Number) Array.get(Fetching.toArray(expr(), Span.between(index, index + 1)), 0);
  }

  private DistributedVector inOrderOfValue(String what, Work.Job<Block> job) {
    return make(
        what, type(), job, List.of(expr().key()), recipe -> recipe.inOrder(() -> RowOrder.NONE));
  }

  private DistributedVector window(String what, long from, long length) {
    return make(
        what,
        type(),
        work -> {
          try (Block all = work.first().open()) {
            return Exchange.window(work.context(), all, from, length);
          }
        },
        List.of(expr()));
  }

  private Resident requireStored(String action) {
    if (stored == null) {
      throw new IllegalStateException(
          "Cannot %s an expression, which has no memory. Call materialize first."
              .formatted(action));
    }
    return stored.current().data();
  }

  private static Block compute(Work work) {
    return work.first().compute(work.first().distribution(), work.first().placement());
  }

  private static DistributedVector make(
      String what, DataType type, Work.Job<Block> job, List<Expr<Operand>> exprs) {
    return make(what, type, job, exprs, recipe -> recipe);
  }

  private static DistributedVector make(
      String what,
      DataType type,
      Work.Job<Block> job,
      List<Expr<Operand>> exprs,
      UnaryOperator<Computation> adjust) {
    String name = describe(what);
    try {
      return make(
          Operation.session(exprs.get(0).sources()),
          name,
          type,
          adjust.apply(Expressions.recipe(name, type, exprs, job)));
    } finally {
      Reference.reachabilityFence(exprs);
    }
  }
}
