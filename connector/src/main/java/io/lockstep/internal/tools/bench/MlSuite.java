package io.lockstep.internal.tools.bench;

import static io.lockstep.internal.tools.bench.TrainingData.FEATURES;
import static io.lockstep.internal.tools.bench.TrainingData.LABEL;

import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.Communicator;
import io.lockstep.core.Placement;
import io.lockstep.ml.TrainingProgress;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.apache.commons.math3.stat.descriptive.DescriptiveStatistics;
import org.apache.commons.math3.stat.descriptive.SynchronizedDescriptiveStatistics;
import org.apache.spark.ml.classification.LogisticRegression;
import org.apache.spark.ml.clustering.KMeans;
import org.apache.spark.ml.feature.PCA;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/** {@code bench ml}: the whole {@code fit} from a cached DataFrame, against MLlib's. */
final class MlSuite {
  private static final int HOST_ROWS = 200_000;
  private static final int GPU_ROWS = 2_000_000;
  private static final int ROUNDS = 3;

  /** The two sides draw other starting centres, and so end in other local minima. */
  private static final double COST_SLACK = 2e-3;

  private static final double LOSS_SLACK = 1e-6;

  /** Gives the loss and the number of iterations. */
  private interface Fit extends Function<Dataset<Row>, double[]> {}

  private record Case(
      String name, TrainingData data, double slack, Fit lockstep, Map<String, Fit> solvers) {}

  private MlSuite() {}

  static Suite create() {
    var suite = new Suite("ml");
    for (String name : List.of("kmeans", "logistic", "logistic-wide", "pca")) {
      suite.add(name, bench -> List.of(run(bench, named(name))));
    }
    return suite;
  }

  private static Case named(String name) {
    return switch (name) {
      case "kmeans" ->
          new Case(
              name,
              TrainingData.CORRELATED,
              COST_SLACK,
              kmeans(new io.lockstep.ml.KMeans()),
              Map.of(
                  "MLlib, block solver", kmeans(new KMeans().setSolver("block")),
                  "MLlib, row solver", kmeans(new KMeans().setSolver("row"))));
      case "logistic" -> logisticCase(name, TrainingData.CORRELATED, 50, 0);
      case "logistic-wide" -> logisticCase(name, TrainingData.WIDE, 20, 1e-4);
      default ->
          new Case(
              name,
              TrainingData.CORRELATED,
              LOSS_SLACK,
              pca(new io.lockstep.ml.PCA()),
              Map.of("MLlib", pca(new PCA())));
    };
  }

  private static Case logisticCase(String name, TrainingData data, int iterations, double penalty) {
    return new Case(
        name,
        data,
        LOSS_SLACK,
        logistic(new io.lockstep.ml.LogisticRegression().setRegParam(penalty), iterations),
        Map.of("MLlib", logistic(new LogisticRegression().setRegParam(penalty), iterations)));
  }

  private static Fit kmeans(KMeans estimator) {
    return data -> {
      var summary = estimator.setK(64).setMaxIter(20).setTol(0).fit(data).summary();
      return new double[] {summary.trainingCost(), summary.numIter()};
    };
  }

  private static Fit logistic(LogisticRegression estimator, int iterations) {
    return data -> {
      double[] history =
          estimator.setMaxIter(iterations).setTol(0).fit(data).summary().objectiveHistory();
      return new double[] {history[history.length - 1], history.length - 1};
    };
  }

  /** The loss is the share of the variance that is left over. */
  private static Fit pca(PCA estimator) {
    return data -> {
      double[] shares =
          estimator.setK(8).setInputCol(FEATURES).fit(data).explainedVariance().values();
      return new double[] {1 - new DescriptiveStatistics(shares).getSum(), 0};
    };
  }

  private static CaseResult run(Bench bench, Case each) {
    // A fit that fell back would race MLlib against itself.
    bench.spark().conf().set(Settings.ML_FALLBACK.key(), false);
    boolean gpu = bench.lockstep().run(Communicator::placement).get(0) == Placement.GPU;
    int rows = Math.max(1000, bench.scaled(gpu ? GPU_ROWS : HOST_ROWS));
    String solver = warmUp(bench, each, Math.max(1000, rows / 10));
    Map<String, Fit> fastest = Map.of(solver, Objects.requireNonNull(each.solvers.get(solver)));

    Dataset<Row> data = each.data.cache(bench, rows);
    var iterations = new IterationTimes();
    bench.spark().sparkContext().addSparkListener(iterations);
    try {
      double[][] last = new double[2][];
      CaseResult result =
          race(each, fastest, data)
              .judgedBy(
                  (ours, theirs) -> {
                    last[0] = ours;
                    last[1] = theirs;
                    return faults(ours, theirs, each.slack);
                  })
              .run(0, bench.scaled(ROUNDS))
              .with("load, inside the time, ms", loadMs(bench, data))
              .with("loss over MLlib's, ppm", (last[0][0] / last[1][0] - 1) * 1e6);
      return iterations.millis.getN() == 0
          ? result
          : result
              .with("iterations", last[0][1])
              .with("one iteration, ms", iterations.millis.getPercentile(50));
    } finally {
      bench.spark().sparkContext().removeSparkListener(iterations);
      data.unpersist(true);
    }
  }

  /** Warms both sides on fewer rows, and returns the name of MLlib's fastest solver. */
  private static String warmUp(Bench bench, Case each, int rows) {
    Dataset<Row> data = each.data.cache(bench, rows);
    try {
      return race(each, each.solvers, data).run(1, 1).baseline();
    } finally {
      data.unpersist(true);
    }
  }

  private static Race race(Case each, Map<String, Fit> solvers, Dataset<Row> data) {
    var race = new Race(each.name, () -> each.lockstep.apply(data));
    solvers.forEach((name, fit) -> race.baseline(name, () -> fit.apply(data)));
    return race;
  }

  private static int faults(double[] ours, double[] theirs, double slack) {
    return (ours[0] <= theirs[0] * (1 + slack) ? 0 : 1) + (ours[1] == theirs[1] ? 0 : 1);
  }

  private static double loadMs(Bench bench, Dataset<Row> data) {
    var millis = new DescriptiveStatistics();
    for (int round = 0; round < bench.scaled(ROUNDS); round++) {
      long start = System.nanoTime();
      try (var unused = bench.lockstep().labeledMatrix(data, FEATURES, LABEL)) {
        millis.addValue((System.nanoTime() - start) / 1e6);
      }
    }
    return millis.getPercentile(50);
  }

  private static final class IterationTimes extends SparkListener {
    final DescriptiveStatistics millis = new SynchronizedDescriptiveStatistics();
    private @Nullable TrainingProgress before;

    @Override
    public void onOtherEvent(SparkListenerEvent event) {
      if (event instanceof TrainingProgress now) {
        if (before != null && now.iteration() == before.iteration() + 1) {
          millis.addValue(now.elapsed().minus(before.elapsed()).toNanos() / 1e6);
        }
        before = now;
      }
    }
  }
}
