package io.lockstep;

import static io.lockstep.PlainMatrices.assertRowsById;
import static io.lockstep.PlainMatrices.integers;
import static io.lockstep.PlainMatrices.times;
import static io.lockstep.PlainMatrices.transpose;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.lockstep.PlainMatrices.Storage;
import io.lockstep.core.Buffer;
import io.lockstep.core.DataType;
import io.lockstep.core.testing.Requirements;
import io.lockstep.junit.WithRanks;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.IntToDoubleFunction;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The answers for each row against plain loops, on random matrices of small integers. */
@WithRanks(3)
class MatrixRowsTest {
  private static final String RANKS = "spark.lockstep.ranksPerExecutor";
  private static SparkSession spark;
  private static Lockstep lockstep;

  @BeforeAll
  static void start(SparkSession session) {
    spark = session;
    lockstep = Lockstep.on(spark);
  }

  @AfterEach
  void resetSettings() {
    spark.conf().unset(RANKS);
    spark.conf().set("spark.lockstep.backend", "embedded");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void theHostAgreesWithPlainLoops(int ranks) {
    compare(ranks, List.of(Storage.values()));
  }

  @Tag("gpu")
  @ParameterizedTest
  @CsvSource({"1, DOUBLES", "2, FLOATS", "3, MIXED_VECTORS"})
  void gpusAgreeWithPlainLoops(int ranks, Storage storage) {
    Requirements.gpus(ranks);
    spark.conf().set("spark.lockstep.backend", "nccl");
    compare(ranks, List.of(storage));
  }

  @Test
  void resultsAreRebuiltOnOtherRanksFromAClosedMatrix() {
    double[][] a = integers(5, 70, 4, 0.6);
    DistributedMatrix kept;
    DistributedVector sums;
    try (var matrix = load(a, Storage.MIXED_VECTORS, 5);
        var all = matrix.rowSums();
        var shifted = matrix.minus(new double[] {1, 1, 1, 1})) {
      kept = shifted.filterRows(all.greater(0));
      sums = kept.rowSums();
    }
    try (kept;
        sums) {
      spark.conf().set(RANKS, 2);
      Map<String, Double> expected = new HashMap<>();
      IntStream.range(0, a.length)
          .filter(r -> sum(a[r]) > 0)
          .forEach(r -> expected.put(PlainMatrices.id(r), sum(a[r]) - 4));
      assertThat(byId(kept.toDataFrame("sum", sums))).isEqualTo(expected);
    }
  }

  @Test
  void aRowVectorIsFilledBesideItsRows() {
    double[][] a = integers(6, 50, 2, 1);
    try (var matrix = load(a, Storage.DOUBLES, 7);
        var firsts = matrix.rowVector(-1)) {
      assertThat(firsts.sum()).isEqualTo(-50);
      lockstep.run(
          comm -> {
            MatrixBlock rows = matrix.block();
            Buffer values = firsts.mutableBlock().values();
            for (long row = 0; row < rows.rowCount(); row++)
              values.setDouble(row, rows.row(row).apply(0));
            return 0;
          });
      assertRowsById(matrix.toDataFrame("first", firsts), times(a, new double[][] {{1}, {0}}));
    }
  }

  @Test
  void theBestRowsComeWithTheirIndicesAndNanLast() {
    double[][] a = {{0, 0}, {3, 4}, {1, 0}, {2, 0}, {-1, 0}};
    try (var matrix = lockstep.matrix(PlainMatrices.frame(spark, a, Storage.FLOATS, 3), "x");
        var cosines = matrix.cosineTo(new double[] {1, 0})) {
      Dataset<Row> best = matrix.topRows(cosines, 9);
      assertThat(best.columns()).containsExactly("index", "score");
      assertThat(best.collectAsList())
          .map(Row::toString)
          .containsExactly("[2,1.0]", "[3,1.0]", "[1,0.6]", "[4,-1.0]", "[0,NaN]");
      assertThat(matrix.topRows(cosines, 0).count()).isZero();
    }
  }

  @Test
  void labelsAndIdsFollowTheirRowsThroughAFilterOfAnUnorderedSource() {
    Dataset<Row> data =
        spark
            .range(100)
            .selectExpr("array(id, 1) AS x", "-id AS label", "string(id) AS key")
            .repartition(4);
    try (var matrix = lockstep.labeledMatrixWithId(data, "x", "key", "label");
        var sums = matrix.rowSums();
        var kept = matrix.filterRows(sums.greater(90));
        var none = matrix.filterRows(sums.less(0));
        var noNorms = none.rowNorms();
        var labels = kept.labels("label");
        var columns = kept.rowArgMax()) {
      Dataset<Row> result =
          kept.toDataFrame(new TreeMap<>(Map.of("label", labels, "the.column", columns)));

      assertThat(result.schema().simpleString())
          .isEqualTo("struct<key:string,label:double,the.column:bigint>");
      assertThat(result.where("label = -int(key) AND int(key) >= 90").count())
          .isEqualTo(10)
          .isEqualTo(kept.rowCount());
      assertThat(none.topRows(noNorms, 3).count()).isZero();
      assertThat(none.transposeTimes(none)).isDeepEqualTo(new double[2][2]);
    }
  }

  @Test
  void whatCannotBePairedIsRefusedWithBothSourcesNamed() {
    Dataset<Row> data =
        spark.range(9).selectExpr("array(id) AS x", "array(id) AS y", "id AS score").repartition(2);
    try (var x = lockstep.matrix(data, "x", "score");
        var y = lockstep.matrix(data, "y");
        var norms = y.rowNorms();
        var own = x.rowNorms();
        var fewer = x.filterRows(own);
        var empty = lockstep.matrix(spark.sql("SELECT array_repeat(1d, 0) AS e"), "e")) {
      for (Runnable pairing :
          List.<Runnable>of(
              () -> x.transposeTimes(y),
              () -> x.scaleRows(norms),
              () -> x.filterRows(norms),
              () -> x.toDataFrame(Map.of("n", norms)),
              () -> y.topRows(own, 1))) {
        assertThatThrownBy(pairing::run)
            .hasMessageContainingAll("Cannot pair", "matrix 'x'", "matrix 'y'");
      }
      assertThatThrownBy(() -> x.transposeTimes(fewer)).hasMessageContainingAll("9 rows", "has 8");
      assertThatThrownBy(() -> fewer.scaleRows(own))
          .hasMessageContainingAll("length 9", "8 rows", "'row norms of x'");
      assertThatThrownBy(() -> x.distancesTo(new double[2]))
          .hasMessageContainingAll("length 2", "1 columns");
      assertThatThrownBy(() -> x.topRows(own, 1))
          .hasMessageContaining("two columns called 'score'");
      assertThatThrownBy(() -> y.topRows(norms, -1)).hasMessageContaining("k is -1");
      assertThatThrownBy(empty::rowArgMax).hasMessageContaining("have no maximum");
      assertThatThrownBy(() -> lockstep.run(comm -> y.topRows(norms, 1).count()))
          .hasMessageContaining("Call topRows on the driver");
    }
  }

  @Test
  void blocksOpenInsideMapPartitionsEvenWhileItsResultIsRead() {
    double[][] a = integers(7, 40, 3, 1);
    try (var matrix = load(a, Storage.FLOATS, 4);
        var marks = matrix.rowVector(0);
        var stale = marks.plus(1)) {
      JavaRDD<Double> firsts =
          lockstep.<Long, Double>mapPartitions(
              spark.range(1).javaRDD(),
              (comm, unused) -> {
                marks.mutableBlock().values().fill(2);
                return LongStream.range(0, matrix.block().rowCount())
                    .mapToObj(row -> matrix.block().row(row).apply(0))
                    .iterator();
              });

      assertThat(firsts.collect())
          .containsExactlyInAnyOrderElementsOf(Stream.of(a).map(row -> row[0]).toList());
      assertThat(marks.sum()).isEqualTo(80);
      assertThatThrownBy(stale::sum).hasMessageContaining("changed in place");
      firsts.unpersist();
    }
  }

  @Test
  void aFunctionMayCaptureTheEntryPointButNotUseIt() {
    Lockstep captured = lockstep;
    assertThat(lockstep.<Boolean>run(comm -> captured != null)).containsOnly(true);
    assertThatThrownBy(() -> lockstep.run(comm -> captured.range(0, 1).sum()))
        .hasMessageContaining("Make this call on the driver");
  }

  private static void compare(int ranks, List<Storage> storages) {
    spark.conf().set(RANKS, ranks);
    var random = new Random(ranks);
    for (Storage storage : storages) {
      double[][] a =
          integers(
              random.nextLong(),
              2 + random.nextInt(90),
              2 + random.nextInt(40),
              random.nextDouble());
      Arrays.fill(a[0], 0);
      for (double[] row : a) row[1] = 0;
      double[][] b = integers(random.nextLong(), a.length, 3, 0.7);
      double[] point = integers(random.nextLong(), 1, a[0].length, 1)[0];
      try (var matrix = load(a, storage, 1 + random.nextInt(7));
          var other =
              load(b, List.of(Storage.values()).get(random.nextInt(4)), 1 + random.nextInt(7))) {
        lockstep.run(
            comm -> {
              checkFigures(matrix, a, point);
              checkChanges(matrix, a, point);
              assertThat(matrix.transposeTimes(other)).isDeepEqualTo(times(transpose(a), b));
              return 0;
            });
        checkIds(matrix, a);
      }
    }
  }

  private static void checkFigures(DistributedMatrix matrix, double[][] a, double[] point) {
    check(matrix.rowSums(), a, MatrixRowsTest::sum);
    check(matrix.rowNorms(), a, MatrixRowsTest::norm);
    check(matrix.rowMinima(), a, row -> row[first(row, -1)]);
    check(matrix.rowMaxima(), a, row -> row[first(row, 1)]);
    check(matrix.rowArgMin(), a, row -> first(row, -1));
    check(matrix.rowArgMax(), a, row -> first(row, 1));
    check(matrix.distancesTo(point), a, row -> norm(each(row, j -> row[j] - point[j])));
    check(
        matrix.cosineTo(point),
        a,
        row -> sum(each(row, j -> row[j] * point[j])) / (norm(row) * norm(point)));
  }

  private static void checkChanges(DistributedMatrix matrix, double[][] a, double[] point) {
    double[][] columns = transpose(a);
    double[] means = each(point, j -> sum(columns[j]) / a.length);
    double[] spreads =
        each(
            point,
            j -> norm(each(columns[j], r -> columns[j][r] - means[j])) / Math.sqrt(a.length - 1.0));
    check(
        matrix.normalizeRows(),
        matrix,
        Stream.of(a).map(row -> each(row, j -> row[j] == 0 ? 0 : row[j] / norm(row))));
    check(
        matrix.scaleRows(matrix.rowSums()),
        matrix,
        Stream.of(a).map(row -> each(row, j -> row[j] * sum(row))));
    check(matrix.minus(point), matrix, Stream.of(a).map(row -> each(row, j -> row[j] - point[j])));
    check(
        matrix.standardize(),
        matrix,
        Stream.of(a)
            .map(row -> each(row, j -> spreads[j] == 0 ? 0 : (row[j] - means[j]) / spreads[j])));
    check(matrix.filterRows(matrix.rowSums()), matrix, Stream.of(a).filter(row -> sum(row) != 0));
  }

  private static void checkIds(DistributedMatrix matrix, double[][] a) {
    try (var sums = matrix.rowSums();
        var doubled = matrix.scaleRows(sums.times(0).plus(2))) {
      assertRowsById(
          doubled.toDataFrame(Map.of("sum", sums)),
          Stream.of(a).map(row -> new double[] {sum(row)}).toArray(double[][]::new));
      assertThat(doubled.topRows(sums, 5).collectAsList())
          .map(row -> row.getString(0))
          .isEqualTo(
              IntStream.range(0, a.length)
                  .boxed()
                  .sorted(Comparator.comparingDouble(r -> 0 - sum(a[r])))
                  .limit(5)
                  .map(PlainMatrices::id)
                  .toList());
    }
  }

  private static void check(
      DistributedVector found, double[][] a, ToDoubleFunction<double[]> figure) {
    assertThat(found.toArray())
        .containsExactly(Stream.of(a).mapToDouble(figure).toArray(), within(1e-12));
  }

  private static void check(
      DistributedMatrix found, DistributedMatrix source, Stream<double[]> rows) {
    List<double[]> expected = rows.toList();
    assertThat(found.type()).isEqualTo(source.type());
    assertThat(found.rowCount()).isEqualTo(expected.size());
    MatrixBlock block = found.block();
    for (long row = 0; row < block.rowCount(); row++) {
      assertThat(block.row(row).toArray())
          .containsExactly(
              expected.get((int) block.globalIndex(row)),
              within(found.type() == DataType.FLOAT32 ? 1e-6 : 1e-12));
    }
  }

  /** The first column at which the row times the sign is greatest. */
  private static int first(double[] row, int sign) {
    int best = 0;
    for (int j = 1; j < row.length; j++) best = sign * row[j] > sign * row[best] ? j : best;
    return best;
  }

  private static double[] each(double[] like, IntToDoubleFunction value) {
    return IntStream.range(0, like.length).mapToDouble(value).toArray();
  }

  private static double sum(double[] row) {
    return Arrays.stream(row).sum();
  }

  private static double norm(double[] row) {
    return Math.sqrt(sum(each(row, j -> row[j] * row[j])));
  }

  private static Map<String, Double> byId(Dataset<Row> frame) {
    return frame.collectAsList().stream()
        .collect(Collectors.toMap(row -> row.getString(0), row -> row.getDouble(1)));
  }

  private static DistributedMatrix load(double[][] a, Storage storage, int partitions) {
    return lockstep.matrix(PlainMatrices.frame(spark, a, storage, partitions), "x", "id");
  }
}
