package io.lockstep.ml;

import static io.lockstep.ml.MlContract.assertSame;
import static io.lockstep.ml.MlContract.like;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.lockstep.Lockstep;
import io.lockstep.barrier.testing.Sparks;
import io.lockstep.core.testing.Child;
import io.lockstep.junit.WithRanks;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.classification.LogisticRegressionModel;
import org.apache.spark.ml.evaluation.RegressionEvaluator;
import org.apache.spark.ml.linalg.DenseMatrix;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.tuning.CrossValidator;
import org.apache.spark.ml.tuning.ParamGridBuilder;
import org.apache.spark.ml.util.MLWritable;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The estimators among the rest of Spark ML. */
@WithRanks(value = 2, conf = "spark.lockstep.ml.fallback=false")
class EstimatorsTest {
  private static SparkSession spark;
  private static Dataset<Row> data;

  @BeforeAll
  static void start(SparkSession session) {
    spark = session;
    data =
        Samples.of(spark, 2)
            .selectExpr("dense AS features", "binary AS label", "ternary", "real", "weight")
            .cache();
  }

  @Test
  @Tag("large")
  void aPipelineIsSavedBeforeFittingAndItsModelRunsOnSparkAlone(@TempDir Path folder)
      throws Exception {
    var centres = new DenseMatrix(2, 3, new double[] {0, 1, 0, 1, 0, 1});
    PipelineStage[] stages = {
      new PCA().setInputCol("features").setOutputCol("projected").setK(3),
      new KMeans()
          .setFeaturesCol("projected")
          .setPredictionCol("cluster")
          .setInitialCenters(centres),
      new LogisticRegression().setRegParam(0.1),
      new LinearRegression().setLabelCol("real").setPredictionCol("estimate")
    };
    new Pipeline().setStages(stages).save(folder + "/pipeline");

    Pipeline loaded = Pipeline.load(folder + "/pipeline");
    for (int i = 0; i < stages.length; i++) {
      assertThat(loaded.getStages()[i]).hasSameClassAs(stages[i]);
      assertThat(loaded.getStages()[i].explainParams()).isEqualTo(stages[i].explainParams());
    }
    PipelineModel model = loaded.fit(data);
    model.save(folder + "/model");
    data.coalesce(1).write().parquet(folder + "/rows");

    try (var child = new Child(withoutLockstep(folder), folder)) {
      assertThat(child.awaitSuccess(Duration.ofMinutes(2)))
          .contains("Lockstep: null", PlainSpark.predictions(model, spark, folder.toString()));
    }
  }

  @Test
  void crossValidationScoresAsWithMllibEvenInParallel() {
    assertThat(validate(new LinearRegression()))
        .containsExactly(
            validate(new org.apache.spark.ml.regression.LinearRegression()), within(1e-9));
  }

  @Test
  void theSummariesAreMllibs() {
    var ours = new LogisticRegression().setWeightCol("weight").setMaxIter(5);
    var theirs = like(ours, new org.apache.spark.ml.classification.LogisticRegression());
    var linear = new LinearRegression().setLabelCol("real").setPredictionCol("");

    var binary = ours.fit(data).binarySummary();
    var multiclass = ours.setLabelCol("ternary").fit(data).summary();
    var regression = linear.fit(data).summary();

    assertThat(binary.totalIterations()).isEqualTo(5);
    assertThat(binary.accuracy()).isCloseTo(theirs.fit(data).summary().accuracy(), within(1e-12));
    assertThat(multiclass.labels()).containsExactly(0, 1, 2);
    var expected =
        like(linear, new org.apache.spark.ml.regression.LinearRegression()).fit(data).summary();
    assertThat(regression.r2()).isCloseTo(expected.r2(), within(1e-9));
    assertThat(regression.pValues()).containsExactly(expected.pValues(), within(1e-9));
  }

  @Test
  void aLoadedMatrixIsFittedInOneStageThatReportsEachIteration() throws Exception {
    var estimator = new LogisticRegression().setWeightCol("weight").setMaxIter(6);
    List<TrainingProgress> heard = new CopyOnWriteArrayList<>();
    var stages = new AtomicInteger();
    var listener =
        new SparkListener() {
          @Override
          public void onStageSubmitted(SparkListenerStageSubmitted stage) {
            stages.incrementAndGet();
          }

          @Override
          public void onOtherEvent(SparkListenerEvent event) {
            if (event instanceof TrainingProgress progress) {
              heard.add(progress);
            }
          }
        };
    LogisticRegressionModel model;

    try (var matrix = Lockstep.on(spark).labeledMatrix(data, "features", "weight", "label")) {
      spark.sparkContext().listenerBus().waitUntilEmpty(30_000);
      spark.sparkContext().addSparkListener(listener);
      model = estimator.fit(matrix);
      Sparks.await("the last iteration is heard", () -> heard.size() >= 7);
      spark.sparkContext().removeSparkListener(listener);
    }

    assertThat(stages).hasValue(1);
    assertThat(heard).extracting(TrainingProgress::uid).containsOnly(estimator.uid());
    assertThat(heard.stream().mapToDouble(TrainingProgress::loss).toArray())
        .isEqualTo(model.summary().objectiveHistory());
    assertSame(model, estimator.fit(data));
  }

  @Test
  void labelsFollowTheirRowsThroughARebalancingAndAProduct() {
    Dataset<Row> skewed = spark.range(0, 1000, 1, 1).selectExpr("array(id, 1) AS x", "id * 3 AS y");

    try (var matrix = Lockstep.on(spark).labeledMatrix(skewed, "x", "y");
        var product = matrix.times(new double[][] {{6}, {0}});
        var labels = product.labels("y")) {
      assertThat(labels.get(999)).isEqualTo(2997);
      assertThat(new LinearRegression().setLabelCol("y").fit(product).coefficients().apply(0))
          .isCloseTo(0.5, within(1e-12));
    }
  }

  @Test
  void aWarmStartContinuesFromItsModel() {
    LogisticRegressionModel first = new LogisticRegression().setMaxIter(3).fit(data);

    var second = new LogisticRegression().setInitialModel(first).setMaxIter(1).fit(data);

    assertThat(second.summary().objectiveHistory()[0])
        .isCloseTo(first.summary().objectiveHistory()[3], within(1e-12));
  }

  @Test
  void anInitialModelThatDoesNotSuitIsIgnored() {
    var estimator = new LogisticRegression().setMaxIter(1);
    LogisticRegressionModel cold = estimator.fit(data);

    for (LogisticRegressionModel other :
        List.of(
            new LogisticRegression().setMaxIter(1).setLabelCol("ternary").fit(data),
            new LogisticRegression().setMaxIter(1).setFitIntercept(false).fit(data),
            estimator.fit(data.filter("label = 1")))) {
      assertThat(estimator.setInitialModel(other).fit(data).summary().objectiveHistory())
          .containsExactly(cold.summary().objectiveHistory(), within(1e-12));
    }
  }

  @Test
  void hintsAreAcceptedAndChangeNothing() {
    var kmeans = new KMeans().setMaxIter(2);
    var logistic = new LogisticRegression().setMaxIter(2);
    var linear = new LinearRegression();
    double[] centres = MlContract.cells(kmeans.fit(data));
    LogisticRegressionModel classes = logistic.fit(data);
    double[] line = linear.fit(data).coefficients().toArray();

    kmeans.setSolver("row").setMaxBlockSizeInMB(4);
    logistic.setAggregationDepth(3).setMaxBlockSizeInMB(4);
    linear.setAggregationDepth(3).setMaxBlockSizeInMB(4).setEpsilon(2);

    MlContract.assertClose(MlContract.cells(kmeans.fit(data)), centres);
    assertSame(logistic.fit(data), classes);
    MlContract.assertClose(linear.fit(data).coefficients().toArray(), line);
  }

  @Test
  void kMeansCastsItsWeightsAsMllibDoes() {
    Dataset<Row> rows = spark.range(4).selectExpr("array(id * id) AS features", "id != 1 AS kept");
    var start = new DenseMatrix(2, 1, new double[] {0, 9});

    var model = new KMeans().setInitialCenters(start).setWeightCol("kept").fit(rows);

    assertThat(MlContract.cells(model)).containsExactly(2, 9);
  }

  @Test
  void eachEstimatorLoadsWhatMllibsSaved(@TempDir Path folder) throws IOException {
    List<Estimator<?>> theirs = ModelsTest.mllibs();
    for (int i = 0; i < theirs.size(); i++) {
      ((MLWritable) like(ModelsTest.estimators().get(i), theirs.get(i))).save(folder + "/" + i);
    }

    KMeans kmeans = KMeans.load(folder + "/0");
    LogisticRegression logistic = LogisticRegression.read().session(spark).load(folder + "/1");
    LinearRegression linear = LinearRegression.load(folder + "/2");
    PCA pca = PCA.read().load(folder + "/3");

    List<Estimator<?>> ours = List.of(kmeans, logistic, linear, pca);
    for (int i = 0; i < ours.size(); i++) {
      assertThat(ours.get(i).uid()).isEqualTo(theirs.get(i).uid());
      assertThat(ours.get(i).explainParams().lines())
          .containsAll(theirs.get(i).explainParams().lines().toList());
    }
    assertThatThrownBy(() -> KMeans.load(folder + "/3"))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("holds a PCA, not a KMeans");
  }

  @Test
  void withoutTheFallbackAParameterThatIsNotSupportedIsRefusedByName() {
    Map<String, Estimator<?>> refused =
        Map.of(
            "initialCenters is 1 x 1", new KMeans().setInitialCenters(DenseMatrix.ones(1, 1)),
            "loss = huber", new LinearRegression().setLoss("huber"),
            "lowerBoundsOnIntercepts",
                new LogisticRegression().setLowerBoundsOnIntercepts(Vectors.zeros(1)),
            "k is 7", new PCA().setInputCol("features").setK(7));

    refused.forEach(
        (name, estimator) ->
            assertThatThrownBy(() -> estimator.fit(data))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(name));
  }

  private static double[] validate(org.apache.spark.ml.regression.LinearRegression estimator) {
    return new CrossValidator()
        .setEstimator(estimator)
        .setEvaluator(new RegressionEvaluator())
        .setEstimatorParamMaps(
            new ParamGridBuilder().addGrid(estimator.regParam(), new double[] {0, 1}).build())
        .setNumFolds(2)
        .setParallelism(2)
        .fit(data)
        .avgMetrics();
  }

  private static List<String> withoutLockstep(Path folder) {
    List<String> command = Child.java(PlainSpark.class);
    String root = System.getProperty("project.root");
    int at = command.indexOf("-cp") + 1;
    command.set(
        at,
        Arrays.stream(command.get(at).split(":", -1))
            .filter(entry -> !entry.matches("|.*/(classes|lockstep[^/]*\\.jar)"))
            .collect(joining(":")));
    command.add(1, "@" + root + "/bin/spark-jvm.options");
    command.add(folder.toString());
    return command;
  }
}
