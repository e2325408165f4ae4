package io.lockstep.ml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.Arrays;
import java.util.stream.DoubleStream;
import org.apache.spark.SparkConf;
import org.apache.spark.ml.classification.LogisticRegressionModel;
import org.apache.spark.ml.clustering.KMeansModel;
import org.apache.spark.ml.feature.PCAModel;
import org.apache.spark.ml.linalg.DenseMatrix;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.regression.LinearRegressionModel;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** On every backend, the estimators give the models that MLlib's give for the same parameters. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class MlContract {
  private static final double AGREEMENT = 1e-4;

  SparkSession spark;
  private Dataset<Row> data;

  /** The same rows in one partition, on which MLlib's many jobs are quickest. */
  private Dataset<Row> reference;

  abstract SparkConf conf();

  @BeforeAll
  void start() {
    spark = SparkSession.builder().config(conf()).getOrCreate();
    data = Samples.of(spark, 6).cache();
    reference = Samples.of(spark, 1).cache();
  }

  @AfterAll
  void stop() {
    if (spark != null) {
      spark.stop();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "dense,   binary,  auto,        0,    0,   true,  true,  ''",
    "sparse,  binary,  auto,        0.05, 0,   false, true,  weight",
    "floats,  binary,  binomial,    0.03, 1,   true,  true,  weight",
    "mixed,   ternary, multinomial, 0.05, 0.5, true,  true,  weight",
  })
  void logisticRegression(
      String features,
      String label,
      String family,
      double penalty,
      double mix,
      boolean standardization,
      boolean intercept,
      String weights) {
    var ours =
        new LogisticRegression()
            .setFeaturesCol(features)
            .setLabelCol(label)
            .setFamily(family)
            .setRegParam(penalty)
            .setElasticNetParam(mix)
            .setStandardization(standardization)
            .setFitIntercept(intercept)
            .setWeightCol(weights)
            .setTol(1e-7);
    var theirs = like(ours, new org.apache.spark.ml.classification.LogisticRegression());

    LogisticRegressionModel actual = ours.fit(data);
    LogisticRegressionModel expected = theirs.setFeaturesCol("dense").fit(reference);

    assertSame(actual, expected);
    assertThat(last(actual.summary().objectiveHistory()))
        .isCloseTo(last(expected.summary().objectiveHistory()), within(1e-8));
  }

  @Tag("large")
  @ParameterizedTest
  @CsvSource({
    "mixed,   binary,  auto,        0.05, 0.5, false, false, ''",
    "doubles, binary,  multinomial, 0.05, 0,   true,  false, ''",
    "sparse,  ternary, auto,        0,    0,   true,  true,  weight",
    "dense,   ternary, auto,        0.05, 0,   false, true,  ''",
  })
  void logisticRegressionInMoreWays(
      String features,
      String label,
      String family,
      double penalty,
      double mix,
      boolean standardization,
      boolean intercept,
      String weights) {
    logisticRegression(features, label, family, penalty, mix, standardization, intercept, weights);
  }

  @ParameterizedTest
  @ValueSource(strings = {"auto", "binomial"})
  void aClassWhoseRowsHaveNoWeightIsNoClass(String family) {
    String[] masked = {"dense AS features", "ternary AS label", "if(ternary = 2, 0, weight) AS w"};
    var ours = new LogisticRegression().setWeightCol("w").setFamily(family).setMaxIter(2);
    var theirs = like(ours, new org.apache.spark.ml.classification.LogisticRegression());

    assertSame(ours.fit(data.selectExpr(masked)), theirs.fit(reference.selectExpr(masked)));
  }

  @Test
  void aWideModelIsSplitAmongTheRanksAndTakesMllibsSteps() {
    var ours = new LogisticRegression().setRegParam(0.1).setMaxIter(6);
    var theirs = like(ours, new org.apache.spark.ml.classification.LogisticRegression());

    LogisticRegressionModel actual = ours.fit(Samples.wide(spark, 70_001, 6));
    LogisticRegressionModel expected = theirs.fit(Samples.wide(spark, 70_001, 1));

    assertSame(actual, expected);
    assertThat(actual.summary().objectiveHistory())
        .containsExactly(expected.summary().objectiveHistory(), within(1e-9));
  }

  @ParameterizedTest
  @CsvSource({
    "dense,   auto,   0,   0,   true,  true,  ''",
    "sparse,  normal, 0.3, 0,   false, true,  weight",
    "mixed,   auto,   0.2, 1,   true,  true,  weight",
    "doubles, normal, 0.3, 0.5, false, false, ''",
    "mixed,   l-bfgs, 0.3, 0.5, true,  true,  weight",
  })
  void linearRegression(
      String features,
      String solver,
      double penalty,
      double mix,
      boolean standardization,
      boolean intercept,
      String weights) {
    var ours =
        new LinearRegression()
            .setFeaturesCol(features)
            .setLabelCol("real")
            .setSolver(solver)
            .setRegParam(penalty)
            .setElasticNetParam(mix)
            .setStandardization(standardization)
            .setFitIntercept(intercept)
            .setWeightCol(weights)
            .setTol(1e-8);
    var theirs = like(ours, new org.apache.spark.ml.regression.LinearRegression());

    LinearRegressionModel actual = ours.fit(data);
    LinearRegressionModel expected = theirs.setFeaturesCol("dense").fit(reference);

    assertClose(actual.coefficients().toArray(), expected.coefficients().toArray());
    assertThat(actual.intercept()).isCloseTo(expected.intercept(), within(AGREEMENT));
    assertThat(last(actual.summary().objectiveHistory()))
        .isCloseTo(last(expected.summary().objectiveHistory()), within(1e-8));
    if (mix == 0 && !solver.equals("l-bfgs")) {
      assertClose(
          actual.summary().coefficientStandardErrors(),
          expected.summary().coefficientStandardErrors());
    }
  }

  @Tag("large")
  @ParameterizedTest
  @CsvSource({
    "floats,  auto,   0.3, 0,   true,  false, weight",
    "sparse,  l-bfgs, 0,   0,   true,  false, weight",
    "dense,   l-bfgs, 0.3, 0,   false, true,  ''",
    "dense,   l-bfgs, 0.2, 1,   false, true,  weight",
  })
  void linearRegressionInMoreWays(
      String features,
      String solver,
      double penalty,
      double mix,
      boolean standardization,
      boolean intercept,
      String weights) {
    linearRegression(features, solver, penalty, mix, standardization, intercept, weights);
  }

  @ParameterizedTest
  @ValueSource(strings = {"dense", "sparse", "floats"})
  void principalComponents(String features) {
    PCAModel actual = new PCA().setInputCol(features).setK(3).fit(data);
    PCAModel expected =
        new org.apache.spark.ml.feature.PCA().setInputCol("dense").setK(3).fit(reference);

    assertClose(actual.pc().toArray(), expected.pc().toArray());
    assertThat(actual.explainedVariance().toArray())
        .containsExactly(expected.explainedVariance().toArray(), within(1e-12));
  }

  @ParameterizedTest
  @CsvSource({
    "sparse, euclidean, weight",
    "floats, cosine,    weight",
  })
  void kMeansFromGivenCentres(String features, String distance, String weights) {
    var theirs =
        new org.apache.spark.ml.clustering.KMeans()
            .setFeaturesCol("dense")
            .setDistanceMeasure(distance)
            .setWeightCol(weights)
            .setInitMode("random")
            .setK(5);
    // MLlib takes no starting centres, but with one seed its longer run passes its shorter one's
    // end.
    double[] start = cells(theirs.setMaxIter(1).fit(reference));
    KMeansModel expected = theirs.setMaxIter(5).fit(reference);

    KMeansModel actual =
        new KMeans()
            .setFeaturesCol(features)
            .setDistanceMeasure(distance)
            .setWeightCol(weights)
            .setK(5)
            .setInitialCenters(new DenseMatrix(5, Samples.WIDTH, start, true))
            .setMaxIter(4)
            .fit(data);

    assertThat(cells(actual)).containsExactly(cells(expected), within(1e-9));
    assertThat(actual.summary().trainingCost())
        .isCloseTo(expected.summary().trainingCost(), withinPercentage(1e-8));
    assertThat(actual.summary().clusterSizes()).isEqualTo(expected.summary().clusterSizes());
  }

  @Tag("large")
  @ParameterizedTest
  @CsvSource({
    "dense,  euclidean, ''",
    "mixed,  cosine,    ''",
  })
  void kMeansFromGivenCentresInMoreWays(String features, String distance, String weights) {
    kMeansFromGivenCentres(features, distance, weights);
  }

  @ParameterizedTest
  @CsvSource({"k-means||, dense", "k-means||, sparse", "random, dense"})
  void theStartingCentresDependOnTheSeedAndNotOnThePartitions(String mode, String features) {
    var kmeans = new KMeans().setFeaturesCol(features).setK(7).setInitMode(mode).setMaxIter(0);

    double[] first = cells(kmeans.setSeed(1).fit(data));

    assertThat(first).hasSize(7 * Samples.WIDTH);
    assertThat(cells(kmeans.fit(reference))).containsExactly(first, within(1e-9));
    assertThat(cells(kmeans.setSeed(2).fit(data))).isNotEqualTo(first);
  }

  @Test
  void parallelSeedingFindsSmallDistantClusters() {
    Dataset<Row> blobs =
        spark
            .range(0, 2000, 1, 6)
            .selectExpr("id", "greatest(id - 1990, 0) AS blob")
            .selectExpr("array(1e9 + blob * 1000 + sin(id), cos(id)) AS features");

    long[] sizes = new KMeans().setK(10).fit(blobs).summary().clusterSizes();

    assertThat(sizes).containsExactlyInAnyOrder(1991, 1, 1, 1, 1, 1, 1, 1, 1, 1);
  }

  /** Gives MLlib's estimator the parameters of ours. */
  static <T extends Params> T like(Params ours, T theirs) {
    return ours.copyValues(theirs, ParamMap.empty());
  }

  static void assertSame(LogisticRegressionModel actual, LogisticRegressionModel expected) {
    assertThat(actual.numClasses()).isEqualTo(expected.numClasses());
    assertClose(actual.coefficientMatrix().toArray(), expected.coefficientMatrix().toArray());
    assertClose(actual.interceptVector().toArray(), expected.interceptVector().toArray());
  }

  static void assertClose(double[] actual, double[] expected) {
    assertThat(actual).containsExactly(expected, within(AGREEMENT));
  }

  static double[] cells(KMeansModel model) {
    return Arrays.stream(model.clusterCenters())
        .map(Vector::toArray)
        .flatMapToDouble(DoubleStream::of)
        .toArray();
  }

  private static double last(double[] history) {
    return history[history.length - 1];
  }
}
