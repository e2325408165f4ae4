package io.lockstep.junit;

import io.lockstep.barrier.internal.driver.Cluster;
import io.lockstep.barrier.internal.executor.ExecutorState;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.barrier.internal.spark.EmbeddedSpark;
import io.lockstep.barrier.internal.spark.Scala;
import io.lockstep.barrier.internal.spark.SparkLine;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext$;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;

/** Ranks in a local SparkSession. */
final class SparkFixture implements Fixture {
  private record Findings(List<String> forgotten, List<String> kept) implements Serializable {}

  private final SparkSession spark;
  private final Settings settings;
  private final List<String> forgotten = new ArrayList<>();

  SparkFixture(WithRanks wanted) {
    SparkLine.check();
    if (SparkContext$.MODULE$.getActive().isDefined()) {
      throw new ExtensionConfigurationException(
          "@WithRanks cannot start Spark: a SparkContext is running, and a JVM has only one. Stop"
              + " it, or move this test to a class that has no session of its own.");
    }
    SparkConf conf = conf(wanted);
    settings = new Settings(Scala.map(conf.getAll()));
    spark = SparkSession.builder().config(conf).getOrCreate();
  }

  @Override
  public Object parameter() {
    return spark;
  }

  @Override
  public List<String> unclosed() {
    if (spark.sparkContext().isStopped()) {
      return List.of();
    }
    Cluster cluster = Cluster.of(spark.sparkContext());
    List<String> lines = new ArrayList<>(cluster.unclosed());
    for (Findings findings :
        cluster
            .onEachExecutor(settings, "find leaks", executors -> (state, index, run) -> find(state))
            .values()) {
      forgotten.addAll(findings.forgotten());
      lines.addAll(findings.kept());
    }
    lines.addAll(forgotten);
    return lines;
  }

  @Override
  public void close() {
    spark.stop();
  }

  private static Findings find(ExecutorState state) {
    return new Findings(
        state.ranks().stream().flatMap(rank -> rank.memory().takeForgotten().stream()).toList(),
        state.ranks().stream().flatMap(rank -> rank.memory().describeKept().stream()).toList());
  }

  private static SparkConf conf(WithRanks wanted) {
    var conf =
        new SparkConf()
            .setMaster("local[%d]".formatted(wanted.value()))
            .setAppName("test")
            .set("spark.sql.extensions", "io.lockstep.LockstepExtensions")
            .set("spark.sql.shuffle.partitions", String.valueOf(wanted.value()))
            .set(Settings.BACKEND.key(), "embedded")
            .set(Settings.TIMEOUT.key(), wanted.timeoutSeconds() + "s")
            // Test data is small, and should take the plan that real data takes.
            .set(Settings.SQL_MIN_INPUT.key(), "0")
            .set(Settings.RANKS_PER_EXECUTOR.key(), String.valueOf(wanted.value()));
    for (String setting : wanted.conf()) {
      String[] parts = setting.split("=", 2);
      if (parts.length < 2) {
        throw new ExtensionConfigurationException(
            "@WithRanks has '%s' in its conf. Write each setting as key=value.".formatted(setting));
      }
      conf.set(parts[0].strip(), parts[1].strip());
    }
    return EmbeddedSpark.configure(conf);
  }
}
