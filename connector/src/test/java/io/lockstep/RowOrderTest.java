package io.lockstep;

import static io.lockstep.Frames.heldBytes;
import static org.apache.spark.sql.functions.col;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.barrier.testing.Sparks;
import io.lockstep.core.DataType;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF0;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.storage.StorageLevel;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Rows are paired only where they are known to line up. Column b is a + 1, for a from 0 to 2999.
 */
class RowOrderTest {
  private static final double DOT = 8_999_999_000.0;
  private static SparkSession spark;
  private static Lockstep lockstep;
  @TempDir private static Path folder;

  @BeforeAll
  static void start() {
    spark = SparkSession.builder().config(Sparks.conf("local[3]")).getOrCreate();
    lockstep = Lockstep.on(spark);
    spark
        .range(0, 3000, 1, 3)
        .selectExpr("id AS a", "id + 1 AS b")
        .write()
        .option("header", true)
        .csv(folder + "/csv");
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  @AfterEach
  void nothingIsLeftOnTheRanks() {
    spark.conf().unset("spark.lockstep.ranksPerExecutor");
    spark.catalog().clearCache();
    assertThat(heldBytes(spark)).isZero();
  }

  static Stream<Named<UnaryOperator<Dataset<Row>>>> unordered() {
    return Stream.of(
        Named.of("repartition", rows -> rows.repartition(4)),
        Named.of("join", rows -> rows.select("a").join(rows.selectExpr("a", "b"), "a")),
        Named.of("aggregate", rows -> rows.groupBy("a").agg(functions.max("b").as("b"))),
        Named.of("sort with ties", rows -> rows.orderBy(col("a").mod(7))),
        Named.of(
            "random sort of shuffled rows", rows -> rows.repartition(4).orderBy(functions.rand(1))),
        Named.of(
            "shuffled RDD",
            rows -> spark.createDataFrame(rows.javaRDD().repartition(4), rows.schema())),
        Named.of(
            "evictable cache", rows -> rows.repartition(4).persist(StorageLevel.MEMORY_ONLY())),
        Named.of(
            "random filter",
            rows ->
                rows.where(
                    functions
                        .udf((UDF0<Boolean>) () -> true, DataTypes.BooleanType)
                        .asNondeterministic()
                        .apply())));
  }

  static Stream<Named<UnaryOperator<Dataset<Row>>>> ordered() {
    return Stream.of(
        Named.of("range", rows -> rows),
        Named.of("files", rows -> files()),
        Named.of("local rows", rows -> spark.createDataFrame(rows.collectAsList(), rows.schema())),
        Named.of(
            "union and coalesce",
            rows -> rows.where("a < 9").union(rows.where("a >= 9")).coalesce(2)),
        Named.of(
            "unique sort", rows -> rows.repartition(4).orderBy(col("a").mod(7), col("b").desc())),
        Named.of("sorted limit", rows -> rows.repartition(4).orderBy("a").limit(3000)),
        Named.of("cached shuffle", rows -> rows.repartition(4).cache()),
        Named.of(
            "evictable cache of a sort",
            rows -> rows.orderBy(col("a").desc()).persist(StorageLevel.MEMORY_ONLY())),
        Named.of("checkpoint", rows -> rows.repartition(4).localCheckpoint()));
  }

  @ParameterizedTest
  @MethodSource("unordered")
  void twoLoadsOfAnUnorderedSourceAreRefusedAndOnePassWorks(UnaryOperator<Dataset<Row>> change) {
    Dataset<Row> data = change.apply(rows());
    try (var a = lockstep.vector(data, "a");
        var b = lockstep.vector(data, "b")) {
      assertRefused(() -> a.dot(b));
    }
    List<DistributedVector> both = lockstep.vectors(data, "a", "b");
    assertThat(both.get(0).dot(both.get(1))).isEqualTo(DOT);
    both.forEach(DistributedVector::close);
  }

  @ParameterizedTest
  @MethodSource("ordered")
  void twoLoadsOfAnOrderedSourceLineUp(UnaryOperator<Dataset<Row>> change) {
    Dataset<Row> data = change.apply(rows());
    try (var a = lockstep.matrix(data, List.of("a"));
        var b = lockstep.vector(data, "b")) {
      assertThat(lockstep.<Double>run(comm -> a.transposeTimes(b).get(0))).containsOnly(DOT);
    }
  }

  @Test
  void everyWayOfPairingIsRefusedAndResultsKeepTheirOrder() {
    Dataset<Row> data = rows().repartition(4);
    try (var a = lockstep.vector(data, "a");
        var indexed = lockstep.vector(data, "b", "a");
        var matrix = lockstep.matrix(data, List.of("b"));
        var b = matrix.times(new double[] {1});
        var copy = a.plus(1).materialize();
        var ones = lockstep.full(3000, 1.0);
        var onDriver = ones.materialize();
        var onRanks = ones.materialize();
        var wide = lockstep.matrix(spark.sql("SELECT sequence(1, 3000) AS v"), "v")) {
      onDriver.assign(a);
      lockstep.run(
          comm -> {
            onRanks.assign(a);
            return 0;
          });
      DistributedVector lengthy = a;
      for (int i = 0; i < 100; i++) lengthy = lengthy.plus(1);

      for (DistributedVector x : List.of(a, copy, onDriver, onRanks, lengthy, ones.times(a))) {
        assertRefused(() -> x.plus(b));
        assertRefused(() -> x.filter(b));
        assertRefused(() -> ones.where(x, b));
        assertRefused(() -> x.minus(indexed));
        assertRefused(() -> matrix.transposeTimes(x));
        assertRefused(() -> matrix.toDataFrame("a", x));
        assertRefused(() -> wide.times(x));
      }
      assertThatThrownBy(() -> lockstep.run(comm -> a.dot(b))).hasMessageContaining("Cannot pair");
      assertThatThrownBy(() -> lockstep.run(comm -> wide.times(a).sum()))
          .hasMessageContaining("Cannot pair");
      assertThatThrownBy(() -> lockstep.run(comm -> matrix.times(new double[] {1}).dot(a)))
          .hasMessageContainingAll(
              "Cannot pair the matrix 'b' from RowOrderTest.java",
              "with the vector 'a' from RowOrderTest.java");

      assertThat(List.of(a.dot(copy), onDriver.dot(copy), onRanks.dot(copy))).containsOnly(DOT);
      try (var sorted = a.sort()) {
        assertThat(sorted.dot(indexed)).isEqualTo(DOT);
      }
    }
  }

  @Test
  void rddsLineUpUnlessTheyAreShuffledOrSortedWithTies() {
    JavaRDD<Long> ids = spark.range(0, 3000, 1, 3).javaRDD();
    assertThat(dot(ids)).isEqualTo(DOT);
    assertThat(dot(ids.sortBy(id -> -id, true, 4))).isEqualTo(DOT);
    assertRefused(() -> dot(ids.sortBy(id -> id % 7, true, 4)));
    assertRefused(() -> dot(ids.repartition(4)));
  }

  @Test
  void aCacheThatWasFilledAgainIsAnotherSource() {
    Dataset<Row> data = rows().repartition(4).cache();
    try (var a = lockstep.vector(data, "a");
        var b = lockstep.vector(data.unpersist(true).cache(), "b")) {
      assertRefused(() -> a.dot(b));
    }
  }

  @Test
  void filesThatAreSplitAnotherWayAreAnotherSource() {
    try (var a = lockstep.vector(files(), "a")) {
      spark.conf().set("spark.sql.files.maxPartitionBytes", 5000);
      try (var b = lockstep.vector(files(), "b")) {
        assertThatThrownBy(() -> a.dot(b)).hasMessageContaining("split their files differently");
      } finally {
        spark.conf().unset("spark.sql.files.maxPartitionBytes");
      }
    }
  }

  @Test
  void columnsOfOnePassKeepTheirTypesAndEveryBitAndAreRebuilt() {
    Dataset<Row> data =
        spark
            .range(0, 2, 1, 5)
            .selectExpr(
                "9007199254740993 + id AS l",
                "int(-id) AS i",
                "float(id - 0.5) AS f",
                "id / 3 AS d",
                "nullif(id, 1) AS n");
    List<DistributedVector> all = lockstep.vectors(data, "l", "i", "f", "d");
    loseTheRanks(2);

    assertThat(all)
        .extracting(DistributedVector::type)
        .containsExactly(DataType.INT64, DataType.INT32, DataType.FLOAT32, DataType.FLOAT64);
    assertThat(all.get(0).toLongArray()).containsExactly(9007199254740993L, 9007199254740994L);
    assertThat(all.stream().skip(1).map(DistributedVector::toArray))
        .containsExactly(new double[] {0, -1}, new double[] {-0.5, 0.5}, new double[] {0, 1 / 3.0});
    all.forEach(DistributedVector::close);
    assertThatThrownBy(() -> lockstep.vectors(data, "l", "n"))
        .hasMessageContaining("Column 'n' has a null in row 0");
    assertThatThrownBy(() -> lockstep.vectors(data)).hasMessageContaining("Name at least one");
  }

  @Test
  void aMatrixComesBackInAnotherOrderOnceNothingDependsOnTheFirst() {
    try (var matrix = lockstep.matrix(reshuffled(), List.of("a"), "b");
        var array = lockstep.vector(new double[3000])) {
      DistributedVector scores = matrix.times(new double[] {1});
      DistributedMatrix product = matrix.times(new double[][] {{2}});
      try (var weighed = matrix.transposeTimes(scores)) {
        loseTheRanks(2);
        assertThatThrownBy(matrix::columnSums).hasMessageContaining("depends on their order");
        product.close();
        assertThatThrownBy(matrix::columnSums)
            .hasMessageContaining("the vector 'product of a' from RowOrderTest.java");
        scores.close();

        assertThat(matrix.columnSums()).containsExactly(4_498_500);
        assertThatThrownBy(weighed::sum).hasMessageContaining("came back in another order");
      }
      assertThatThrownBy(() -> matrix.transposeTimes(array))
          .hasMessageContaining("came back in another order");
      try (var again = matrix.times(new double[] {1})) {
        assertThat(matrix.toDataFrame("a", again).where("b = a + 1").count()).isEqualTo(3000);
      }
    }
  }

  @Test
  void aMatrixThatComesBackWithOtherRowsIsRefused() {
    Dataset<Row> data =
        reshuffled().select(functions.array(col("a").plus(functions.rand(1))).as("v"));
    try (var matrix = lockstep.matrix(data, "v")) {
      loseTheRanks(2);
      assertThatThrownBy(matrix::columnSums).hasMessageContaining("its source now has other rows.");
    }
  }

  private static Dataset<Row> rows() {
    return spark.range(0, 3000, 1, 3).selectExpr("id AS a", "id + 1 AS b");
  }

  private static Dataset<Row> files() {
    return spark.read().option("header", true).schema("a long, b long").csv(folder + "/csv");
  }

  /** In another order at each reading, as a shuffle between executors may be. */
  private static Dataset<Row> reshuffled() {
    return spark.createDataFrame(
        rows()
            .javaRDD()
            .repartition(6)
            .mapPartitions(
                part -> {
                  List<Row> all = new ArrayList<>();
                  part.forEachRemaining(all::add);
                  Collections.shuffle(all);
                  return all.iterator();
                }),
        rows().schema());
  }

  private static double dot(JavaRDD<Long> ids) {
    try (var a = lockstep.vector(ids, DataType.INT64);
        var b = lockstep.vector(ids.map(id -> id + 1), DataType.INT64)) {
      return a.dot(b);
    }
  }

  private static void loseTheRanks(int newCount) {
    spark.conf().set("spark.lockstep.ranksPerExecutor", newCount);
  }

  private static void assertRefused(Runnable pairing) {
    assertThatThrownBy(pairing::run)
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll("Cannot pair", "may not line up", "Lockstep.vectors");
  }
}
