package io.lockstep.internal.vector;

import io.lockstep.DistributedVector;
import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Distribution;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.core.internal.vector.Op;
import io.lockstep.core.internal.vector.VectorContext;
import io.lockstep.internal.Session;
import io.lockstep.internal.catalyst.IndexedRows;
import io.lockstep.internal.catalyst.SourceOrder;
import io.lockstep.internal.resident.Computation;
import io.lockstep.internal.resident.LineageArray;
import io.lockstep.internal.resident.RowOrder;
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
    return columns(data, List.of(column), indexColumn).get(0);
  }

  /** Several columns are loaded as rows of words. */
  public List<DistributedVector> columns(
      Dataset<?> data, List<String> columns, @Nullable String indexColumn) {
    if (columns.isEmpty()) {
      throw new IllegalArgumentException(
          "The list of columns is empty. Name at least one numeric column.");
    }
    session.checkOwns(data.sparkSession().sparkContext());
    IndexedRows.Source source = IndexedRows.read(data, columns, indexColumn);
    List<DataType> types = source.types();
    List<WordReader.Field<InternalRow>> fields = new ArrayList<>();
    for (DataType type : types) fields.add(field(fields.size(), type));
    var values =
        new WordReader<>(
            types.size() == 1 ? types.get(0) : DataType.INT64,
            columns.stream().map("Column '%s'"::formatted).toList(),
            fields);

    List<DistributedVector> vectors = new ArrayList<>();
    try (var load =
        new VectorLoad(
            session,
            String.join(", ", columns),
            source.rows(),
            source.order(),
            values,
            indexColumn,
            field(types.size(), DataType.INT64))) {
      for (int i = 0; i < columns.size(); i++)
        vectors.add(load.column(columns.get(i), i, types.get(i)));
      return List.copyOf(vectors);
    } catch (RuntimeException e) {
      vectors.forEach(DistributedVector::close);
      throw e;
    }
  }

  public <N extends Number> DistributedVector rdd(JavaRDD<N> data, DataType type) {
    session.checkOwns(data.context());
    Limits.checkType(type);
    WordReader.Field<N> field = value -> value == null ? null : word(value, type);
    String what = "RDD " + data.id();
    try (var load =
        new VectorLoad(
            session,
            what,
            data.rdd(),
            SourceOrder.of(data.rdd()),
            new WordReader<>(type, List.of("The RDD"), List.of(field)),
            null,
            field)) {
      return load.column(what, 0, type);
    }
  }

  /** Takes over a primitive array. */
  public DistributedVector array(Object array) {
    Limits.checkLocal(Array.getLength(array), "Load it from a DataFrame or an RDD.");
    DataType type = Region.of(array).type();
    String name = LazyVector.describe("array");
    var kept = new LineageArray<>(session, array);
    RowOrder order = RowOrder.ofArray(name);
    var recipe =
        new Computation(
            List.of(),
            VectorPiece.mover(type),
            () -> {
              Object values = kept.get(name);
              return (rank, comm) ->
                  VectorPiece.share(blockOf(Work.context(rank, comm, name), Region.of(values)));
            });
    return LazyVector.make(session, name, type, recipe.keeping(List.of(kept)).inOrder(() -> order));
  }

  public DistributedVector full(long length, Number value) {
    Limits.checkLength(length);
    DataType type =
        value instanceof Float
            ? DataType.FLOAT32
            : Expr.<String>scalar(0, DataType.INT32).beside(value).type();
    return generate(
        "full", type, work -> work.context().generate(length, index -> Expr.scalar(value, type)));
  }

  public DistributedVector range(long from, long to) {
    long length = to > from ? to - from : 0;
    Limits.checkLength(length < 0 ? Long.MAX_VALUE : length);
    return generate(
        "range",
        DataType.INT64,
        work -> work.context().generate(length, index -> index.with(Op.ADD, from)));
  }

  public DistributedVector uniform(long length, long seed) {
    Limits.checkLength(length);
    return generate(
        "uniform",
        DataType.FLOAT64,
        work -> work.context().generate(length, index -> index.uniform(seed)));
  }

  public DistributedVector normal(long length, long seed) {
    Limits.checkLength(length);
    return generate(
        "normal",
        DataType.FLOAT64,
        work -> work.context().generate(length, index -> boxMuller(index, seed)));
  }

  private static WordReader.Field<InternalRow> field(int position, DataType type) {
    return row -> row.isNullAt(position) ? null : IndexedRows.word(row, position, type);
  }

  private static Block blockOf(VectorContext context, Region all) {
    long first = Distribution.start(all.length(), context.comm().size(), context.rank());
    return context.make(
        context.blocks(all.length()),
        all.type(),
        context.comm().placement(),
        block -> all.slice(first, block.values().length()).copyTo(block.region()));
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
    String name = LazyVector.describe(what);
    return LazyVector.make(session, name, type, Expressions.recipe(name, type, List.of(), job));
  }
}
