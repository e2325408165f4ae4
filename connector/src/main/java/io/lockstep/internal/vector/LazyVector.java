package io.lockstep.internal.vector;

import io.lockstep.DistributedVector;
import io.lockstep.VectorBlock;
import io.lockstep.VectorLayout;
import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.internal.vector.Algorithms;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Distribution;
import io.lockstep.core.internal.vector.Exchange;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.core.internal.vector.Sorting;
import io.lockstep.core.internal.vector.Span;
import io.lockstep.internal.RowOrder;
import io.lockstep.internal.run.RankScope;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link DistributedVector}: a stored vector, or an expression. */
final class LazyVector extends Arithmetic {
  private static final long serialVersionUID = 1L;

  private final @Nullable Stored stored;
  private final Expr<Input> expression;
  private final transient @Nullable Object claim;
  private volatile boolean closed;

  LazyVector(Stored stored) {
    this.stored = stored;
    this.claim = new Object();
    this.expression = stored.claimedBy(claim);
  }

  private LazyVector(Expr<Input> expression) {
    this.stored = null;
    this.claim = null;
    this.expression = expression;
  }

  static Expr<Input> exprOf(DistributedVector vector) {
    return ((LazyVector) vector).expr();
  }

  /**
   * Makes a vector of sums. Their rounding depends on the ranks, so no checksum can show that a
   * user's function gave other values in a rebuild. Those values are stored first, under their own
   * checksum.
   */
  static DistributedVector withMapsStored(
      List<DistributedVector> operands, Function<List<Expr<Input>>, DistributedVector> make) {
    List<DistributedVector> mapped = new ArrayList<>();
    try {
      List<Expr<Input>> exprs = new ArrayList<>();
      for (DistributedVector operand : operands) {
        Expr<Input> expr = exprOf(operand);
        if (expr.program().needsHost() && Engine.session(List.of(expr)) != null) {
          mapped.add(operand.materialize());
          expr = exprOf(mapped.get(mapped.size() - 1));
        }
        exprs.add(expr);
      }
      return make.apply(exprs);
    } finally {
      mapped.forEach(DistributedVector::close);
    }
  }

  @Override
  Expr<Input> expr() {
    if (stored != null) {
      stored.checkOpen();
      return stored.expr(claim);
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
  DistributedVector derive(Expr<Input> result) {
    Engine.check(List.of(result));
    boolean tooLong = result.program().steps().size() > Expr.MAX_SIZE;
    return new LazyVector(
        tooLong ? Stored.intermediate(Engine.session(List.of(result)), result) : result);
  }

  @Override
  public long length() {
    return expression.sources().get(0).stored().extent().length();
  }

  @Override
  public DataType type() {
    return expression.type();
  }

  @Override
  public VectorLayout layout() {
    return VectorLayout.valueOf(Extent.of(expression).kind().name());
  }

  @Override
  public Placement placement() {
    return Extent.of(expression).placement();
  }

  @Override
  public DistributedVector materialize() {
    return make(
        "materialize",
        type(),
        work -> work.first().compute(work.first().distribution(), work.first().placement()),
        List.of(expr()));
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
                    Distribution.of(kind, length, work.site().comm().size()),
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
    Stored target = requireStored("assign to");
    List<Expr<Input>> exprs = List.of(ofSameLength(values).cast(type()), expr());
    RowOrder order = Input.order(exprs.subList(0, 1));
    boolean onDriver = target.sessionIfOnDriver() != null;
    List<Stored> operands = Engine.pin(exprs);
    try {
      if (onDriver) {
        target.awaitReaders();
      }
      Engine.<Boolean>runPinned(
          "assign",
          exprs,
          layout -> {
            Address address = target.address();
            if (!onDriver) {
              target.changed(order);
            }
            return work -> {
              Address.Held held = address.find(work.rank());
              if (address instanceof Address.OnShelf shelved) {
                held.version = shelved.version() + 1;
              }
              work.first().storeIn(held.block);
              return true;
            };
          });
      if (onDriver) {
        target.changed(order);
      }
    } finally {
      operands.forEach(Stored::unpin);
    }
  }

  @Override
  public DistributedVector prefixSums() {
    return withMapsStored(
        List.of(this),
        operands -> {
          Expr<Input> wide = operands.get(0).wide();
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
    Block block = requireStored("open a block of").address().find(scope.rank()).block;
    return new OpenBlock(Vectors.site(scope.rank(), scope.comm()), block.view());
  }

  @Override
  public VectorBlock mutableBlock() {
    VectorBlock block = block();
    Stored target = requireStored("change");
    target.changed(target.order());
    return block;
  }

  @Override
  public void close() {
    closed = true;
    if (stored == null) {
      Lineage.releaseIntermediates(expression.sources());
    } else {
      stored.close();
    }
  }

  @Override
  public String toString() {
    return "%s (%s x %d, %s, %s)"
        .formatted(
            stored == null ? "an expression" : stored, type(), length(), layout(), placement());
  }

  private Number element(long index) {
    if (index < 0 || index >= length()) {
      throw new IndexOutOfBoundsException(
          "Index %d is out of range for a vector of length %d.".formatted(index, length()));
    }
    return (Number) Array.get(Fetching.toArray(expr(), Span.between(index, index + 1)), 0);
  }

  private DistributedVector inOrderOfValue(String what, Work.Job<Block> job) {
    List<Expr<Input>> keys = List.of(expr().key());
    return Engine.make(
        Engine.session(keys),
        what,
        type(),
        new Recipe.Fixed(Input.unclaimed(keys), job, RowOrder.NONE),
        keys);
  }

  private DistributedVector window(String what, long from, long length) {
    return make(
        what,
        type(),
        work -> {
          try (Block all = work.first().open()) {
            return Exchange.window(work.site(), all, from, length);
          }
        },
        List.of(expr()));
  }

  private Stored requireStored(String action) {
    if (stored == null) {
      throw new IllegalStateException(
          "Cannot %s an expression, which has no memory. Call materialize first."
              .formatted(action));
    }
    stored.checkOpen();
    return stored;
  }

  static DistributedVector make(
      String what, DataType type, Work.Job<Block> job, List<Expr<Input>> operands) {
    var recipe = new Recipe.Fixed(Input.unclaimed(operands), job);
    return Engine.make(Engine.session(operands), what, type, recipe, operands);
  }
}
