package io.lockstep.barrier.testing;

import io.lockstep.barrier.internal.driver.Cluster;
import io.lockstep.barrier.internal.driver.Retry;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.barrier.internal.spark.Scala;
import io.lockstep.core.testing.TestRanks;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;

/** Ranks on a SparkContext of their own. */
public final class SparkRanks implements TestRanks {
  private final SparkContext context;
  private final Settings settings;

  public SparkRanks(SparkConf conf) {
    context = new SparkContext(conf);
    settings = new Settings(Scala.map(conf.getAll()));
  }

  public Cluster cluster() {
    return Cluster.of(context);
  }

  public Settings settings() {
    return settings;
  }

  @Override
  public <T> List<T> run(Task<T> task) {
    return cluster()
        .run(settings, "test", Retry.IF_NOT_STARTED, layout -> (rank, comm) -> task.run(comm));
  }

  @Override
  public void close() {
    context.stop();
  }
}
