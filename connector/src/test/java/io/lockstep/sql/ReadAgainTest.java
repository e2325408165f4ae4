package io.lockstep.sql;

import static org.apache.spark.ml.functions.array_to_vector;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.Lockstep;
import io.lockstep.barrier.testing.Sparks;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Observation;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.storage.RDDBlockId;
import org.apache.spark.util.LongAccumulator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What is read or computed a second time, with Spark hiding blocks until their task succeeds. */
class ReadAgainTest {
  /** The input's functions give other values once this has changed. */
  private static final AtomicLong READ = new AtomicLong();

  private static Queries queries;
  private static SparkSession spark;

  @BeforeAll
  static void start() {
    queries =
        new Queries(
            Sparks.conf("local[2]").set("spark.rdd.cache.visibilityTracking.enabled", "true"));
    spark = queries.spark;
    UDF1<Long, Long> shifted = id -> id + READ.get();
    spark.udf().register("declared", udf(shifted, DataTypes.LongType).asNondeterministic());
    spark.udf().register("undeclared", shifted, DataTypes.LongType);
    spark
        .range(0, 600, 1, 3)
        .select(
            expr("date_add(date'2020-01-01', int(id % 6))").as("k"),
            array_to_vector(expr("array(id, 1)")).as("v"))
        .cache()
        .createOrReplaceTempView("cached");
  }

  @AfterAll
  static void stop() {
    queries.close();
  }

  @Test
  void whatTheRanksHandOnIsVisible() {
    Lockstep lockstep = Lockstep.on(spark);
    Dataset<Long> numbers = spark.range(0, 4, 1, 2);

    assertThat(
            lockstep.mapPartitions(numbers, (comm, rows) -> rows, Encoders.LONG()).collectAsList())
        .containsExactlyInAnyOrder(0L, 1L, 2L, 3L);
    try (var vector = lockstep.full(5, 1.0);
        var matrix = lockstep.matrix(numbers.selectExpr("array(id) v"), "v")) {
      assertThat(vector.toDataFrame().collectAsList()).hasSize(5);
      assertThat(matrix.toDataFrame().collectAsList()).hasSize(4);
    }
    assertThat(queries.byCollective("SELECT id % 3, vec_sum(array(id)) FROM range(9) GROUP BY 1"))
        .hasSize(3);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT declared(id) % 6 k, array(id) v FROM range(0, 600, 1, 3)",
        "SELECT undeclared(id) % 6 k, array(id) v FROM range(0, 600, 1, 3)",
        "SELECT id % 6 k, array(undeclared(id)) v FROM range(0, 600, 1, 3)",
        "SELECT id % 6 k, array(1, declared(id), 1, 1, 1, 1, 1) v FROM range(0, 600, 1, 3)",
        "SELECT id % 6 k, array(1) v FROM range(0, 600, 1, 3) WHERE declared(id) < 300 ",
        "SELECT monotonically_increasing_id() % 6 k, array(id) v FROM (SELECT  * FROM range(0, 600, 1, 1) SORT BY undeclared(id) % 600)"
      })
  void aLostPartitionIsNotRebuiltFromOtherRows(String input) {
    Dataset<Row> query = spark.sql("SELECT k, vec_sum(v) FROM (%s) GROUP BY k".formatted(input));
    READ.set(0);
    RDD<InternalRow> result = query.queryExecution().executedPlan().execute();
    READ.set(7);

    lose(result, 0);
    lose(result, 1);

    assertThatThrownBy(result::count).hasMessageContaining("its input gave other rows");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM cached",
        "SELECT int(rand(1) * 6) k, array(id) v FROM range(0, 600, 1, 3)",
        "SELECT /*+ REPARTITION(4) */ string(id % 6) k, array(id / 7, 1) v FROM range(600)",
        "SELECT named_struct('a', id % 6, 'b', binary('x'), 'c', 1.5) k, IF(id % 5 = 0, NULL, array(float(id))) v FROM range(600)"
      })
  void aLostPartitionIsRebuiltFromTheSameRows(String input) {
    queries.with(
        Map.of("spark.sql.adaptive.enabled", "false"),
        () -> {
          Dataset<Row> query =
              spark.sql("SELECT k, vec_sum(v), count(*) FROM (%s) GROUP BY k".formatted(input));
          RDD<InternalRow> result = query.queryExecution().executedPlan().execute();
          List<InternalRow> before = result.toJavaRDD().collect();

          lose(result, 0);
          lose(result, 1);

          assertThat(result.toJavaRDD().map(row -> row.getLong(2)).collect())
              .hasSize(6)
              .containsExactlyInAnyOrderElementsOf(
                  before.stream().map(row -> row.getLong(2)).toList());
        });
  }

  @ParameterizedTest
  @CsvSource({"64k,1,true", "64k,7,true", "400k,30,true", "100m,7,false"})
  void eachRowIsObservedAndAccumulatedOnce(String memory, int partitions, boolean fallsBack)
      throws Exception {
    LongAccumulator seen = spark.sparkContext().longAccumulator();
    var observation = new Observation("input");
    Dataset<Row> query =
        sums(counting(seen, partitions).observe(observation, count(lit(1)).as("rows")));

    queries.with(
        Map.of("spark.lockstep.sql.memory", memory),
        () -> assertThat(query.collectAsList()).hasSize(3000));

    assertThat(Queries.plan(query).contains("fell back")).isEqualTo(fallsBack);
    assertThat(observation.getAsJava()).containsEntry("rows", 3000L);
    assertThat(seen.sum()).isEqualTo(3000);
  }

  @Test
  void rebuildingAddsNothingToAnAccumulator() {
    LongAccumulator seen = spark.sparkContext().longAccumulator();
    RDD<InternalRow> result = sums(counting(seen, 3)).queryExecution().executedPlan().execute();

    lose(result, 1);

    assertThat(queries.shuffledBy(() -> assertThat(result.count()).isEqualTo(3000))).isPositive();
    assertThat(seen.sum()).isEqualTo(3000);
  }

  @Test
  void observedRowsThatMayChangeAreLeftToSpark() {
    Dataset<Row> query =
        sums(spark.range(9).where("declared(id) > 3").observe("input", count(lit(1))));

    assertThat(Queries.plan(query)).doesNotContain(Queries.NODE).contains("it observes rows");
  }

  private static Dataset<Row> counting(LongAccumulator seen, int partitions) {
    return spark
        .range(0, 3000, 1, partitions)
        .map(
            (MapFunction<Long, Long>)
                id -> {
                  seen.add(1);
                  return id;
                },
            Encoders.LONG())
        .toDF("id");
  }

  private static Dataset<Row> sums(Dataset<?> ids) {
    return ids.groupBy("id").agg(expr("vec_sum(array(id, 1))"));
  }

  private static void lose(RDD<?> result, int partition) {
    SparkEnv.get().blockManager().removeBlock(new RDDBlockId(result.id(), partition), true);
  }
}
