package io.lockstep.internal.tools.bench;

import static io.lockstep.VectorFunctions.vecAvg;
import static io.lockstep.VectorFunctions.vecSum;
import static org.apache.spark.sql.functions.avg;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.posexplode;

import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.internal.catalyst.Datasets;
import io.lockstep.internal.catalyst.MlVector;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.ml.functions;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.stat.Summarizer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * {@code bench sql}: whole queries on cached input, planning included. Every side's result is read
 * once where it lies, into a few numbers that depend on each key, position and value.
 */
final class SqlSuite {
  private static final String OWN_SHUFFLE = "vec_ function on Spark's plan";

  private SqlSuite() {}

  static Suite create() {
    return new Suite("sql")
        .add("wide", bench -> List.of(wide(bench)))
        .add("by-key", bench -> List.of(byKey(bench, "by-key", 100)))
        .add("many-keys", bench -> List.of(byKey(bench, "many-keys", bench.scaled(50_000))))
        .add("tiny", bench -> List.of(tiny(bench)));
  }

  private static CaseResult wide(Bench bench) {
    int width = bench.scaled(1 << 20);
    Dataset<Row> data = cached(bench, 64, width, 1, 64);
    try {
      JavaRDD<Vector> vectors = data.select("v").javaRDD().map(row -> row.<Vector>getAs(0));
      Supplier<double[]> query = () -> only(data.agg(vecSum(col("v"))));
      return new Race("wide", query)
          .baseline("treeAggregate", () -> treeSum(vectors))
          .baseline(
              "coalesce + treeAggregate",
              () -> treeSum(vectors.coalesce(bench.context().defaultParallelism())))
          .baseline(
              "Summarizer",
              () -> data.agg(Summarizer.sum(col("v"))).first().<Vector>getAs(0).toArray())
          .alongside(OWN_SHUFFLE, withStrategyOff(bench, query))
          .run(bench.scaled(3), bench.scaled(5));
    } finally {
      data.unpersist(true);
    }
  }

  private static CaseResult byKey(Bench bench, String name, int keys) {
    Dataset<Row> data =
        cached(bench, bench.scaled(200_000), 256, keys, bench.context().defaultParallelism());
    try {
      Supplier<double[]> query = () -> digest(data.groupBy("key").agg(vecAvg(col("v"))));
      var race =
          new Race(name, query)
              .baseline(
                  "Summarizer", () -> digest(data.groupBy("key").agg(Summarizer.mean(col("v")))))
              .alongside(OWN_SHUFFLE, withStrategyOff(bench, query));
      Supplier<double[]> exploded =
          () ->
              digest(
                  data.select(
                          col("key"), posexplode(functions.vector_to_array(col("v"), "float64")))
                      .groupBy("key", "pos")
                      .agg(avg("col")));
      return race.baseline("posexplode", exploded)
          .run(bench.scaled(keys > 100 ? 2 : 4), bench.scaled(keys > 100 ? 3 : 7));
    } finally {
      data.unpersist(true);
    }
  }

  private static CaseResult tiny(Bench bench) {
    Dataset<Row> data = cached(bench, 1000, 8, 1, bench.context().defaultParallelism());
    try {
      Supplier<double[]> query = () -> only(data.agg(vecAvg(col("v"))));
      return new Race("tiny", query)
          .baseline("the strategy off", withStrategyOff(bench, query))
          .run(bench.scaled(60), bench.scaled(61));
    } finally {
      data.unpersist(true);
    }
  }

  /** Seeded dense vectors {@code v}, each with a random {@code key}. */
  private static Dataset<Row> cached(Bench bench, int rows, int width, int keys, int partitions) {
    MapFunction<Long, Row> row =
        id -> {
          var random = new SplittableRandom(id);
          return RowFactory.create(
              random.nextInt(keys), Vectors.dense(random.doubles(width).toArray()));
        };
    StructType schema =
        new StructType().add("key", DataTypes.IntegerType).add("v", SQLDataTypes.VectorType());
    Dataset<Row> data =
        bench.spark().range(0, rows, 1, partitions).map(row, Encoders.row(schema)).cache();
    data.count();
    return data;
  }

  private static Supplier<double[]> withStrategyOff(Bench bench, Supplier<double[]> query) {
    return () -> {
      bench.spark().conf().set(Settings.SQL_ENABLED.key(), "false");
      try {
        return query.get();
      } finally {
        bench.spark().conf().unset(Settings.SQL_ENABLED.key());
      }
    };
  }

  /** A result of one array, on the driver, as {@code treeAggregate} leaves it: not boxed. */
  private static double[] only(Dataset<Row> result) {
    return result
        .as(result.sparkSession().implicits().newDoubleArrayEncoder())
        .collectAsList()
        .get(0);
  }

  /** Reads rows of a key and an array or a vector, or of a key, a position and a value. */
  private static double[] digest(Dataset<Row> result) {
    boolean exploded = result.columns().length == 3;
    boolean arrays = result.schema().fields()[1].dataType() instanceof ArrayType;
    return Datasets.rows(result)
        .toJavaRDD()
        .aggregate(
            new double[16],
            (digest, row) ->
                exploded
                    ? note(digest, row.getInt(0), row.getInt(1), row.getDouble(2))
                    : note(digest, row, arrays),
            ColumnMeans::add);
  }

  private static double[] note(double[] digest, InternalRow row, boolean isArray) {
    ArrayData values =
        isArray ? row.getArray(1) : new MlVector(row.getStruct(1, MlVector.FIELDS)).values();
    int key = row.getInt(0);
    for (int i = 0; i < values.numElements(); i++) note(digest, key, i, values.getDouble(i));
    return digest;
  }

  private static double[] note(double[] digest, int key, int position, double value) {
    digest[(key + position) & (digest.length - 1)] += value * (position + 1);
    return digest;
  }

  /** An empty zero keeps a vector of zeros out of every task. */
  private static double[] treeSum(JavaRDD<Vector> vectors) {
    return vectors.treeAggregate(
        new double[0], (sum, vector) -> plus(sum, vector.toArray()), SqlSuite::plus);
  }

  private static double[] plus(double[] sum, double[] more) {
    return sum.length == 0 ? more : more.length == 0 ? sum : ColumnMeans.add(sum, more);
  }
}
