package io.lockstep.internal.vector;

import io.lockstep.DistributedVector;
import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Distribution;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.core.internal.vector.Op;
import io.lockstep.core.internal.vector.Site;
import io.lockstep.internal.Session;
import io.lockstep.internal.catalyst.IndexedRows;
import java.lang.reflect.Array;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

/** The ways to a vector from data that is not on the ranks yet. */
public record Sources(Session session) {
  public DistributedVector column(Dataset<?> data, String column, @Nullable String indexColumn) {
    session.checkOwns(data.sparkSession().sparkContext());
    IndexedRows.Source source = IndexedRows.read(data, column, indexColumn);
    String subject = "Column '%s'".formatted(column);
    DataType type = source.type();
    var loader =
        new PartLoader<InternalRow>(
            subject,
            type,
            row -> row.isNullAt(0) ? null : IndexedRows.word(row, type),
            indexColumn,
            row -> row.isNullAt(1) ? null : row.getLong(1));
    return make(column, type, new Loading<>(session, source.rows(), loader));
  }

  public <N extends Number> DistributedVector rdd(JavaRDD<N> data, DataType type) {
    session.checkOwns(data.context());
    Limits.checkType(type);
    var loader =
        new PartLoader<N>(
            "The RDD",
            type,
            value -> value == null ? null : word(value, type),
            null,
            value -> null);
    return make("RDD " + data.id(), type, new Loading<>(session, data.rdd(), loader));
  }

  /** Takes over a primitive array. */
  public DistributedVector array(Object array) {
    DataType type = Region.of(array).type();
    int length = Array.getLength(array);
    Limits.checkLocal(length, "Load it from a DataFrame or an RDD.");
    return generate(
        "array",
        type,
        work -> {
          Site site = work.site();
          return site.make(
              site.blocks(length),
              type,
              site.comm().placement(),
              block ->
                  Region.of(array)
                      .slice(
                          Distribution.start(length, site.comm().size(), site.rank()),
                          block.values().length())
                      .copyTo(block.region()));
        });
  }

  public DistributedVector full(long length, Number value) {
    Limits.checkLength(length);
    DataType type =
        value instanceof Float
            ? DataType.FLOAT32
            : value instanceof Long
                ? DataType.INT64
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
