package io.lockstep.barrier.internal.spark;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.SparkConf;

/** Sets Spark up to run from this JVM's own classpath, for the launcher and for tests. */
public final class EmbeddedSpark {
  private EmbeddedSpark() {}

  /** Keeps a local master on loopback, and gives a local cluster's executors this classpath. */
  public static SparkConf configure(SparkConf conf) {
    String master = conf.get("spark.master", "");
    if (master.startsWith("local")) {
      conf.setIfMissing("spark.driver.host", "127.0.0.1");
      conf.setIfMissing("spark.ui.enabled", "false");
    }
    String home = System.getenv("SPARK_HOME");
    if (master.startsWith("local-cluster") && home != null) {
      conf.setIfMissing("spark.executor.extraClassPath", System.getProperty("java.class.path"));
      conf.setIfMissing("spark.executor.memory", master.replaceAll(".*,\\s*(\\d+)\\s*]", "$1m"));
      try {
        // Spark's workers insist on this folder, however empty.
        Files.createDirectories(Path.of(home, "jars"));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return conf;
  }
}
