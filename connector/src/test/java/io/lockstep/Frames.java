package io.lockstep;

import io.lockstep.core.internal.memory.LiveBuffers;
import io.lockstep.internal.Session;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Data and probes that the tests of the public API share. */
public final class Frames {
  private Frames() {}

  /** Rows {@code [id, 1]} in the column {@code v}. */
  static Dataset<Row> counting(SparkSession spark, long rows, int partitions) {
    return spark.range(0, rows, 1, partitions).selectExpr("array(double(id), 1d) AS v");
  }

  /** What the column sums of {@link #counting} must be. */
  static double[] countingSums(long rows) {
    return new double[] {rows * (rows - 1) / 2.0, (double) rows};
  }

  /** The bytes that the executors hold, apart from the communicator's fixed scratch space. */
  public static long heldBytes(SparkSession spark) {
    var session = new Session(spark);
    return session.cluster().liveBuffers(session.settings()).values().stream()
        .flatMap(List::stream)
        .filter(buffers -> !buffers.origin().equals("the communicator"))
        .mapToLong(LiveBuffers::bytes)
        .sum();
  }

  /** Runs an action with a Lockstep setting changed. */
  static void withSetting(SparkSession spark, String name, String value, Runnable action) {
    String key = "spark.lockstep." + name;
    String before = spark.conf().get(key, null);
    spark.conf().set(key, value);
    try {
      action.run();
    } finally {
      if (before == null) {
        spark.conf().unset(key);
      } else {
        spark.conf().set(key, before);
      }
    }
  }
}
