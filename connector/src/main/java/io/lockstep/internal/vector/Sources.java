package io.lockstep.internal.vector;

import io.lockstep.DistributedVector;
import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.vector.Algorithms;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.core.internal.vector.Op;
import io.lockstep.internal.Session;
import io.lockstep.internal.catalyst.IndexedRows;
import io.lockstep.internal.catalyst.SourceOrder;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

/** The ways to a vector from data that is not on the ranks yet. */
public record Sources(Session session) {
  public DistributedVector column(Dataset<?> data, String column, @Nullable String indexColumn) {
    IndexedRows.Source source = read(data, List.of(column), indexColumn);
    return load(column, source, List.of(column), source.types().get(0), indexColumn);
  }

  /** Loads the rows as one vector of words, row after row, and takes each column out of that. */
  public List<DistributedVector> columns(Dataset<?> data, List<String> columns) {
    if (columns.isEmpty()) {
      throw new IllegalArgumentException(
          "The list of columns is empty. Name at least one numeric column.");
    }
    IndexedRows.Source source = read(data, columns, null);
    int count = columns.size();
    List<DistributedVector> vectors = new ArrayList<>();
    try (DistributedVector words =
        load(String.join(", ", columns), source, columns, DataType.INT64, null)) {
      for (DataType type : source.types()) {
        int column = vectors.size();
        vectors.add(
            LazyVector.make(
                columns.get(column),
                type,
                work -> Algorithms.field(work.first(), column, count, type),
                List.of(LazyVector.exprOf(words))));
      }
      return List.copyOf(vectors);
    } catch (RuntimeException e) {
      vectors.forEach(DistributedVector::close);
      throw e;
    }
  }

  public <N extends Number> DistributedVector rdd(JavaRDD<N> data, DataType type) {
    session.checkOwns(data.context());
    Limits.checkType(type);
    var values =
        new PartLoader.Column<N>("The RDD", value -> value == null ? null : word(value, type));
    var loader = new PartLoader<N>(type, List.of(values), null, value -> null);
    String name = "RDD " + data.id();
    return make(
        name, type, new Loading<>(session, name, data.rdd(), SourceOrder.of(data.rdd()), loader));
  }

  /** Takes over a primitive array. */
  public DistributedVector array(Object array) {
    Limits.checkLocal(Array.getLength(array), "Load it from a DataFrame or an RDD.");
    return make("array", Region.of(array).type(), ArrayRecipe.of(session, array));
  }

  public DistributedVector full(long length, Number value) {
    Limits.checkLength(length);
    DataType type =
        value instanceof Float
            ? DataType.FLOAT32
            : Expr.<String>scalar(0, DataType.INT32).beside(value).type();
    return generate(
        "full", type, work -> work.site().generate(length, index -> Expr.scalar(value, type)));
  }

  public DistributedVector range(long from, long to) {
    long length = to > from ? to - from : 0;
    Limits.checkLength(length < 0 ? Long.MAX_VALUE : length);
    return generate(
        "range",
        DataType.INT64,
        work -> work.site().generate(length, index -> index.with(Op.ADD, from)));
  }

  public DistributedVector uniform(long length, long seed) {
    Limits.checkLength(length);
    return generate(
        "uniform",
        DataType.FLOAT64,
        work -> work.site().generate(length, index -> index.uniform(seed)));
  }

  public DistributedVector normal(long length, long seed) {
    Limits.checkLength(length);
    return generate(
        "normal",
        DataType.FLOAT64,
        work -> work.site().generate(length, index -> boxMuller(index, seed)));
  }

  private IndexedRows.Source read(
      Dataset<?> data, List<String> columns, @Nullable String indexColumn) {
    session.checkOwns(data.sparkSession().sparkContext());
    return IndexedRows.read(data, columns, indexColumn);
  }

  private DistributedVector load(
      String name,
      IndexedRows.Source source,
      List<String> columns,
      DataType type,
      @Nullable String indexColumn) {
    List<PartLoader.Column<InternalRow>> fields = new ArrayList<>();
    for (DataType each : source.types()) {
      int at = fields.size();
      fields.add(
          new PartLoader.Column<>(
              "Column '%s'".formatted(columns.get(at)),
              row -> row.isNullAt(at) ? null : IndexedRows.word(row, at, each)));
    }
    int last = fields.size();
    var loader =
        new PartLoader<InternalRow>(
            type, fields, indexColumn, row -> row.isNullAt(last) ? null : row.getLong(last));
    return make(name, type, new Loading<>(session, name, source.rows(), source.order(), loader));
  }

  private static Expr<String> boxMuller(Expr<String> index, long seed) {
    Expr<String> even = index.with(Op.MULTIPLY, 2);
    Expr<String> radius =
        even.uniform(seed).apply(Op.NEGATE).apply(Op.LOG1P).with(Op.MULTIPLY, -2).apply(Op.SQRT);
    Expr<String> angle = even.with(Op.ADD, 1).uniform(seed).with(Op.MULTIPLY, 2 * Math.PI);
    return radius.with(Op.MULTIPLY, angle.apply(Op.COS));
  }

  private static long word(Number value, DataType type) {
    return switch (type) {
      case FLOAT64 -> Double.doubleToLongBits(value.doubleValue());
      case FLOAT32 -> Float.floatToIntBits(value.floatValue());
      case INT32 -> value.intValue();
      default -> value.longValue();
    };
  }

  private DistributedVector generate(String what, DataType type, Work.Job<Block> job) {
    return make(what, type, new Recipe.Fixed(List.of(), job));
  }

  private DistributedVector make(String what, DataType type, Recipe recipe) {
    return Engine.make(session, what, type, recipe, List.of());
  }
}
