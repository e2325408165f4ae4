package io.lockstep;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.barrier.testing.Sparks;
import io.lockstep.core.testing.Child;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A driver touches no CUDA on its own account. It runs in a JVM that no other test has used. */
class DriverWithoutCudaTest {
  @Test
  @Tag("large")
  void sqlAndVectorsLoadNoCudaClassOnTheDriver(@TempDir Path folder) throws Exception {
    Path log = folder.resolve("classes.log");
    List<String> command = Child.java(Driver.class);
    command.addAll(
        1,
        List.of(
            "@" + Path.of(System.getProperty("project.root"), "bin", "spark-jvm.options"),
            "-Xlog:class+load:file=" + log + ":none:filecount=0"));
    try (var driver = new Child(command, folder)) {
      driver.awaitSuccess(Duration.ofSeconds(170));
    }

    assertThat(Files.readAllLines(log).stream().map(line -> line.split(" ", 2)[0]))
        .filteredOn(
            name -> name.matches("(?i)(jcuda|io.lockstep.*(cuda|nccl|MergeJob|LazyVector)).*"))
        .filteredOn(name -> !name.contains("$") && !name.matches(".*(Gpu(Info|Survey|s)|Test)"))
        .containsExactlyInAnyOrder(
            "io.lockstep.internal.sql.MergeJob", "io.lockstep.internal.vector.LazyVector");
  }

  static final class Driver {
    private Driver() {}

    public static void main(String[] arguments) {
      work(Sparks.conf("local[2]"));
      // Here the executor looks for a GPU, and uses it if there is one.
      work(
          Sparks.conf("local-cluster[1,1,1024]")
              .set("spark.lockstep.backend", "auto")
              .set("spark.lockstep.gpu.shared", "true"));
    }

    private static void work(SparkConf conf) {
      conf.set("spark.sql.extensions", LockstepExtensions.class.getName())
          .set("spark.lockstep.sql.minInputSize", "0");
      SparkSession spark = SparkSession.builder().config(conf).getOrCreate();
      try (var x = Lockstep.on(spark).range(0, 4);
          var sorted = x.negate().sort()) {
        assertThat(sorted.dot(x)).isEqualTo(-4);

        Dataset<Row> query = spark.sql("SELECT vec_sum(array(id))[0] FROM range(4)");
        assertThat(query.collectAsList().get(0).getDouble(0)).isEqualTo(6);
        assertThat(query.queryExecution().executedPlan().toString())
            .contains("LockstepAggregate")
            .doesNotContain("fell back");
      } finally {
        spark.stop();
      }
    }
  }
}
