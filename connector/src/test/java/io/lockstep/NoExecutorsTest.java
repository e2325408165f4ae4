package io.lockstep;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.barrier.testing.Sparks;
import io.lockstep.core.Communicator;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

/** A cluster whose one worker has too few cores for an executor. */
class NoExecutorsTest {
  @Test
  void cancellingItsGroupEndsAnOperationThatWaitsForExecutors() throws Exception {
    SparkConf conf = Sparks.conf("local-cluster[1,1,1024]").set("spark.executor.cores", "2");
    try (var spark = SparkSession.builder().config(conf).getOrCreate()) {
      SparkContext context = spark.sparkContext();
      var result =
          new FutureTask<>(
              () -> {
                context.setJobGroup("waiting", "waiting", false);
                return Lockstep.on(spark).run(Communicator::rank);
              });
      new Thread(result).start();
      Sparks.await(
          "Spark knows of it",
          () -> context.statusTracker().getJobIdsForGroup("waiting").length > 0);

      context.cancelJobGroup("waiting");

      assertThatThrownBy(() -> result.get(1, TimeUnit.MINUTES)).hasMessageContaining("cancelled");
    }
  }
}
