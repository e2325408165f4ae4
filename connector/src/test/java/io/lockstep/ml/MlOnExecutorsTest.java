package io.lockstep.ml;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.Lockstep;
import io.lockstep.barrier.testing.Sparks;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.ml.classification.LogisticRegressionModel;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("large")
class MlOnExecutorsTest {
  @Test
  void anExecutorThatDiesInTrainingCostsARetry() {
    SparkSession spark =
        SparkSession.builder().config(Sparks.conf("local-cluster[2,1,1024]")).getOrCreate();
    try {
      // So wide a model makes the iterations outlast the news of the first.
      Dataset<Row> data = Samples.wide(spark, 1 << 19, 4);
      var estimator = new LogisticRegression().setRegParam(0.1).setTol(0).setMaxIter(12);
      LogisticRegressionModel undisturbed = estimator.fit(data);
      long victim = Lockstep.on(spark).run(comm -> ProcessHandle.current().pid()).get(1);
      var starts = new AtomicInteger();
      spark
          .sparkContext()
          .addSparkListener(
              new SparkListener() {
                @Override
                public void onOtherEvent(SparkListenerEvent event) {
                  if (event instanceof TrainingProgress progress
                      && progress.iteration() == 0
                      && starts.incrementAndGet() == 1) {
                    ProcessHandle.of(victim).ifPresent(ProcessHandle::destroyForcibly);
                  }
                }
              });

      LogisticRegressionModel model = estimator.fit(data);

      Sparks.await("training has started twice", () -> starts.get() >= 2);
      assertThat(model.summary().totalIterations())
          .isEqualTo(undisturbed.summary().totalIterations());
      MlContract.assertSame(model, undisturbed);
    } finally {
      spark.stop();
    }
  }
}
