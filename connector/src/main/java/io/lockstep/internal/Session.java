package io.lockstep.internal;

import io.lockstep.barrier.internal.driver.Cluster;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.barrier.internal.spark.Scala;
import io.lockstep.barrier.internal.spark.SparkLine;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;

/** A SparkSession's view of Lockstep: its context's ranks, and its own settings. */
public record Session(SparkSession spark) {
  public Session {
    SparkLine.check();
  }

  public Cluster cluster() {
    return Cluster.of(spark.sparkContext());
  }

  public Settings settings() {
    return new Settings(Scala.map(spark.conf().getAll()));
  }

  @SuppressWarnings("ReferenceEquality")
  public void checkOwns(SparkContext context) {
    if (context != spark.sparkContext()) {
      throw new IllegalArgumentException(
          "The data belongs to another SparkContext. Call Lockstep.on with the session that made it.");
    }
  }

  /** Refuses an operand that another session made. */
  @SuppressWarnings("ReferenceEquality")
  public void checkSame(Session other) {
    if (other.spark != spark) {
      throw new IllegalArgumentException(
          "The operands belong to different SparkSessions. Make them all with one Lockstep.on(spark).");
    }
  }
}
