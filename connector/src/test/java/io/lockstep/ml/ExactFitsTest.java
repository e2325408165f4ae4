package io.lockstep.ml;

import static io.lockstep.ml.MlContract.cells;
import static io.lockstep.ml.Samples.row;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.lockstep.Lockstep;
import io.lockstep.core.testing.Exact;
import io.lockstep.core.testing.Extremes;
import io.lockstep.junit.WithRanks;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.DenseMatrix;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.regression.LinearRegressionModel;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Holds the estimators to exact arithmetic, on dense and sparse rows whose large terms cancel. */
@WithRanks(value = 3, conf = "spark.lockstep.ml.fallback=false")
class ExactFitsTest {
  private static final int ROWS = 24;

  private static SparkSession spark;

  @BeforeAll
  static void start(SparkSession session) {
    spark = session;
  }

  @ParameterizedTest
  @ValueSource(strings = {"k-means||", "random"})
  void threeRowsAreTheirOwnCentresHoweverFarOneIs(String mode) {
    for (int seed = 0; seed < 3; seed++) {
      Dataset<Row> data = table(seed == 1, row(0, 1, 0), row(0, 1, 5), row(0, 1, 999_999_999));

      var model = new KMeans().setK(3).setInitMode(mode).setSeed(seed).fit(data);

      assertThat(cells(model)).containsExactlyInAnyOrder(0, 5, 999_999_999);
      assertThat(model.summary().trainingCost()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aHugeCodeThatAClusterSharesAddsNothingToItsCost(boolean sparse) {
    double code = 999_999_999_999_999.0;
    Dataset<Row> data = rows(sparse, 600, r -> row(0, 0.1, r % 2 == 0 ? code : 0, r / 2 % 2));

    var model =
        new KMeans()
            .setInitialCenters(new DenseMatrix(2, 2, row(code, 0, 7, 7), true))
            .setWeightCol("weight")
            .fit(data);

    assertThat(cells(model)).containsExactly(row(code, 0.5, 0, 0.5), within(1e-12));
    assertThat(model.summary().trainingCost()).isCloseTo(15, within(1e-10));
  }

  @ParameterizedTest
  @CsvSource({"random, euclidean", "random, cosine", "k-means||, euclidean", "k-means||, cosine"})
  void theStartingCentresAreDistinctAmongManyDuplicates(String mode, String distance) {
    // Five points or directions, of which one has nearly all the rows and one nearly no weight.
    Dataset<Row> data =
        rows(
            mode.equals("random"),
            200,
            r -> {
              double length = distance.equals("cosine") ? 0.1 * (r + 1) : 1;
              return row(
                  0, r == 50 ? 1e-30 : 1, length, r % 50 == 0 ? (r + 1) * length : 0, 0.3 * length);
            });
    var kmeans =
        new KMeans()
            .setInitMode(mode)
            .setDistanceMeasure(distance)
            .setWeightCol("weight")
            .setMaxIter(0);

    for (int k : new int[] {4, 5, 7}) {
      assertThat(kmeans.setK(k).fit(data).clusterCenters())
          .extracting(centre -> Math.round(centre.apply(1) / centre.apply(0)))
          .hasSize(Math.min(k, 5))
          .doesNotHaveDuplicates()
          .isSubsetOf(0L, 1L, 51L, 101L, 151L);
    }
  }

  @ParameterizedTest
  @CsvSource({"normal, false", "normal, true", "l-bfgs, false"})
  void anOutlierOfTinyWeightBendsTheLineAlikeFromEitherEnd(String solver, boolean sparse) {
    double[][] rows = {row(0, 1e-20, 1e9), row(0, 1, 0), row(2, 1, 1), row(4, 1, 2)};
    var estimator = new LinearRegression().setWeightCol("weight").setSolver(solver);

    for (Dataset<Row> data : List.of(table(sparse, rows), rows(sparse, 4, r -> rows[3 - r]))) {
      assertThat(estimator.fit(data).coefficients().apply(0)).isCloseTo(1.99005, within(1e-6));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"ORDINARY", "OUTLIER", "CODES", "TIMESTAMPS"})
  void slopesAreThoseOfExactArithmetic(Extremes kind) {
    var random = new Random(kind.name().hashCode());
    for (int attempt = 0; attempt < 4; attempt++) {
      double[] x = kind.column(random, ROWS);
      double[] z = Extremes.ORDINARY.column(random, ROWS);
      double[] weights = Extremes.weights(random, ROWS);
      double[] y =
          (random.nextBoolean() ? Extremes.TIMESTAMPS : Extremes.ORDINARY).column(random, ROWS);
      boolean descends = attempt >= 2;

      var model =
          new LinearRegression()
              .setWeightCol("weight")
              .setSolver(descends ? "l-bfgs" : "normal")
              .setTol(1e-12)
              .fit(rows(attempt % 2 == 1, ROWS, r -> row(y[r], weights[r], x[r], z[r])));

      assertSlopes(model, x, z, y, (a, b) -> Exact.scatter(a, b, weights), descends ? 1e-6 : 1e-10);
    }
  }

  @Test
  void aLineThroughTheOriginTellsTwoTimestampsApart() {
    var random = new Random(1);
    double[] start = random.ints(ROWS, 0, 100).mapToDouble(tick -> 1.7e9 + tick).toArray();
    double[] end = Arrays.stream(start).map(time -> time + random.nextInt(100)).toArray();
    double[] y = new double[ROWS];
    Arrays.setAll(y, r -> end[r] - start[r] + random.nextGaussian());

    var model =
        new LinearRegression()
            .setFitIntercept(false)
            .fit(rows(false, ROWS, r -> row(y[r], 1, start[r], end[r])));

    assertSlopes(model, start, end, y, Exact::dot, 1e-10);
  }

  @ParameterizedTest
  @CsvSource({"2, false", "3, true"})
  void anEpochLeavesTheCoefficientsOfALogisticRegressionAlone(int classes, boolean sparse) {
    var estimator = new LogisticRegression().setRegParam(0.01);
    List<double[]> coefficients =
        DoubleStream.of(0, 1.7e15)
            .mapToObj(
                epoch ->
                    rows(sparse, 60, r -> row((r + r % 7 * 3) / 15 % classes, 1, epoch + r, r % 3)))
            .map(data -> estimator.fit(data).coefficientMatrix().toArray())
            .toList();

    assertThat(coefficients.get(1)).containsExactly(coefficients.get(0), within(1e-8));
  }

  @ParameterizedTest
  @EnumSource
  void covariancesAndComponentsAreThoseOfExactArithmetic(Extremes kind) {
    var random = new Random(kind.name().hashCode());
    for (boolean sparse : new boolean[] {false, true}) {
      double[] x = kind.column(random, ROWS);
      double[] z = Extremes.TIMESTAMPS.column(random, ROWS);
      double xx = Exact.scatter(x, x) / (ROWS - 1);
      double xz = Exact.scatter(x, z) / (ROWS - 1);
      double zz = Exact.scatter(z, z) / (ROWS - 1);

      try (var matrix =
          Lockstep.on(spark).matrix(rows(sparse, ROWS, r -> row(0, 1, x[r], z[r])), "features")) {
        double[][] covariance = matrix.covariance();
        assertThat(covariance[0][0]).isCloseTo(xx, within(1e-12 * xx));
        assertThat(covariance[0][1]).isCloseTo(xz, within(1e-12 * Math.sqrt(xx * zz)));
        assertThat(covariance[1][1]).isCloseTo(zz, within(1e-12 * zz));
        assertThat(matrix.columnStatistics().variances()[0]).isCloseTo(xx, within(1e-12 * xx));
        assertThat(new PCA().setK(1).fit(matrix).explainedVariance().apply(0))
            .isCloseTo(0.5 + Math.hypot((xx - zz) / 2, xz) / (xx + zz), within(1e-12));
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void theVarianceInSqlIsThatOfExactArithmetic(Extremes kind) {
    double[] x = kind.column(new Random(kind.name().hashCode()), ROWS);
    double exact = Exact.scatter(x, x) / (ROWS - 1);

    Row result =
        rows(true, ROWS, r -> row(0, 1, x[r]))
            .selectExpr("vec_var(features)")
            .collectAsList()
            .get(0);

    assertThat(result.<Double>getList(0).get(0)).isCloseTo(exact, within(1e-12 * exact));
  }

  /** By Cramer's rule. Errors count in the units of the columns' and the labels' spreads. */
  private static void assertSlopes(
      LinearRegressionModel model,
      double[] x,
      double[] z,
      double[] y,
      BiFunction<double[], double[], BigDecimal> product,
      double tolerance) {
    BigDecimal xz = product.apply(x, z);
    BigDecimal determinant = product.apply(x, x).multiply(product.apply(z, z)).subtract(xz.pow(2));
    for (int j = 0; j < 2; j++) {
      double[] own = j == 0 ? x : z;
      double[] other = j == 0 ? z : x;
      BigDecimal slope =
          product
              .apply(own, y)
              .multiply(product.apply(other, other))
              .subtract(xz.multiply(product.apply(other, y)))
              .divide(determinant, Exact.DIGITS);
      double unit =
          Math.sqrt(product.apply(y, y).doubleValue() / product.apply(own, own).doubleValue());
      assertThat(model.coefficients().apply(j))
          .isCloseTo(
              slope.doubleValue(), within(tolerance * Math.max(unit, slope.abs().doubleValue())));
    }
  }

  private static Dataset<Row> rows(boolean sparse, int count, IntFunction<double[]> row) {
    return table(sparse, IntStream.range(0, count).mapToObj(row).toArray(double[][]::new));
  }

  private static Dataset<Row> table(boolean sparse, double[]... rows) {
    Dataset<Row> dense = Samples.table(spark, rows);
    var toSparse = udf((UDF1<Vector, Vector>) Vector::toSparse, SQLDataTypes.VectorType());
    return sparse ? dense.withColumn("features", toSparse.apply(col("features"))) : dense;
  }
}
