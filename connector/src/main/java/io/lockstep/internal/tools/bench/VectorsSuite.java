package io.lockstep.internal.tools.bench;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.rand;
import static org.apache.spark.sql.functions.sum;

import io.lockstep.DistributedVector;
import io.lockstep.internal.catalyst.Datasets;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** {@code bench vectors}. Both sides' data is in memory before the clock starts. */
final class VectorsSuite {
  private static final int LENGTH = 50_000_000;
  private static final int SORT_LENGTH = 20_000_000;

  private VectorsSuite() {}

  static Suite create() {
    return new Suite("vectors")
        .add("dot", bench -> List.of(dot(bench)))
        .add("fused", bench -> List.of(fused(bench)))
        .add("sort", bench -> List.of(sort(bench)))
        .add("covariance", bench -> List.of(CovarianceCase.run(bench)))
        .add("gpu-vectors", GpuCases::vectors);
  }

  private static CaseResult dot(Bench bench) {
    Dataset<Row> data = cached(bench, LENGTH, "a", "b");
    JavaRDD<double[]> a = arrays(data, "a");
    JavaRDD<double[]> b = arrays(data, "b");
    long start = System.nanoTime();
    try (var x = bench.lockstep().vector(data, "a");
        var y = bench.lockstep().vector(data, "b")) {
      double loadMs = (System.nanoTime() - start) / 1e6;
      JavaRDD<Double> products = a.zip(b).map(pair -> dot(pair._1(), pair._2()));
      warmUp(bench, () -> x.dot(y));
      return new Race("dot", () -> new double[] {x.dot(y)})
          .baseline(
              "sum(a * b)",
              () -> new double[] {data.agg(sum(col("a").multiply(col("b")))).first().getDouble(0)})
          .alongside("zipped RDDs of arrays", () -> new double[] {products.reduce(Double::sum)})
          .run(bench.scaled(5), bench.scaled(11))
          .with("loading both ms", loadMs);
    } finally {
      a.unpersist(true);
      b.unpersist(true);
      data.unpersist(true);
    }
  }

  /** The two sides compute different things, so each gives its error from its own known value. */
  private static CaseResult fused(Bench bench) {
    try (var x = bench.lockstep().uniform(bench.scaled(LENGTH), 1);
        var y = bench.lockstep().uniform(bench.scaled(LENGTH), 2)) {
      DistributedVector squares = x.times(2).plus(y).pow(2);
      double dot = x.dot(y);
      double expanded = 4 * x.dot(x) + 4 * dot + y.dot(y);
      warmUp(bench, squares::sum);
      return new Race("fused", () -> new double[] {squares.sum() / expanded})
          .baseline("Lockstep's dot", () -> new double[] {x.dot(y) / dot})
          .run(bench.scaled(20), bench.scaled(41));
    }
  }

  private static CaseResult sort(Bench bench) {
    Dataset<Row> data = cached(bench, SORT_LENGTH, "a");
    try (var x = bench.lockstep().vector(data, "a")) {
      List<DistributedVector> sorted = new ArrayList<>();
      CaseResult result =
          new Race(
                  "sort",
                  () -> {
                    sorted.add(x.sort());
                    return new double[0];
                  })
              .baseline(
                  "orderBy",
                  () -> {
                    data.orderBy("a").write().format("noop").mode("overwrite").save();
                    return new double[0];
                  })
              .cleaningUp(() -> sorted.remove(0).close())
              .run(1, 3);
      return new CaseResult(
          result.name(),
          result.lockstepMs(),
          result.baseline(),
          result.baselineMs(),
          sortErrors(x, data),
          result.details());
    } finally {
      data.unpersist(true);
    }
  }

  /**
   * The sink keeps nothing to compare with. So: pairs out of order, and other values than Spark's.
   */
  private static long sortErrors(DistributedVector x, Dataset<Row> data) {
    Row spark = data.selectExpr("count(a)", "sum(a)", "sum(a * a)").first();
    try (var sorted = x.sort();
        var previous = sorted.shift(1)) {
      return sorted.less(previous).count()
          + Race.differences(
              new double[] {(double) sorted.length(), sorted.sum(), sorted.dot(sorted)},
              new double[] {(double) spark.getLong(0), spark.getDouble(1), spark.getDouble(2)});
    }
  }

  /** Lets the JIT reach Spark's scheduler too, which both sides use. */
  private static void warmUp(Bench bench, Runnable reduction) {
    for (int i = 0; i < bench.scaled(40); i++) reduction.run();
  }

  private static Dataset<Row> cached(Bench bench, int length, String... columns) {
    Column[] values =
        IntStream.range(0, columns.length)
            .mapToObj(i -> rand(i).as(columns[i]))
            .toArray(Column[]::new);
    Dataset<Row> data =
        bench
            .spark()
            .range(0, bench.scaled(length), 1, bench.context().defaultParallelism())
            .select(values)
            .cache();
    data.count();
    return data;
  }

  private static JavaRDD<double[]> arrays(Dataset<Row> data, String column) {
    JavaRDD<double[]> arrays =
        Datasets.rows(data.select(column))
            .toJavaRDD()
            .<double[]>mapPartitions(
                rows -> {
                  DoubleStream.Builder values = DoubleStream.builder();
                  rows.forEachRemaining(row -> values.add(row.getDouble(0)));
                  return List.of(values.build().toArray()).iterator();
                })
            .cache();
    arrays.count();
    return arrays;
  }

  private static double dot(double[] a, double[] b) {
    double sum = 0;
    for (int i = 0; i < a.length; i++) sum += a[i] * b[i];
    return sum;
  }
}
