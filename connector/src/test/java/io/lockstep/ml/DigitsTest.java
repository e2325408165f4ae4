package io.lockstep.ml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lockstep.Lockstep;
import io.lockstep.barrier.testing.Sparks;
import io.lockstep.core.testing.Requirements;
import io.lockstep.internal.tools.cli.Launcher;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The digits give scikit-learn's clusters and components, on any number of ranks. */
class DigitsTest {
  private final String digits =
      Path.of(System.getProperty("project.root"), "notebooks/data/digits.csv").toString();

  private final ObjectMapper json = new ObjectMapper();

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 4})
  void onThreads(int ranks) throws IOException {
    check("local[" + ranks + "]", "embedded", ranks);
  }

  @Tag("gpu")
  @Test
  void onNccl() throws IOException {
    onOtherNumbersOfGpus(2);
  }

  @Tag("gpu")
  @Tag("large")
  @ParameterizedTest
  @ValueSource(ints = {1, 4})
  void onOtherNumbersOfGpus(int ranks) throws IOException {
    Requirements.gpu();
    check("local-cluster[" + ranks + ",1,1024]", "nccl", ranks);
  }

  private void check(String master, String backend, int ranks) throws IOException {
    JsonNode expected = json.readTree(getClass().getResource("/digits.expected.json"));

    JsonNode clusters =
        Launcher.run(
                "kmeans",
                digits,
                "-k",
                "10",
                "--init",
                "first-rows",
                "--exclude",
                "digit",
                "--json",
                "--master",
                master,
                "--backend",
                backend,
                "--conf",
                "spark.lockstep.gpu.shared=true")
            .json();

    assertThat(clusters.get("cost").asDouble())
        .isCloseTo(expected.at("/kmeansFromFirstKRows/cost").asDouble(), within(1e-6));
    assertThat(clusters.get("sizes")).isEqualTo(expected.at("/kmeansFromFirstKRows/sizes"));
    assertThat(clusters.get("centers")).hasSize(10).allMatch(centre -> centre.size() == 64);
    assertThat(explainedVariance(master, backend, ranks))
        .containsExactly(
            json.treeToValue(expected.get("pcaExplainedVarianceRatio"), double[].class),
            within(1e-12));
  }

  private double[] explainedVariance(String master, String backend, int ranks) {
    var conf =
        Sparks.conf(master)
            .set("spark.lockstep.backend", backend)
            .set("spark.lockstep.gpu.shared", "true");
    SparkSession spark = SparkSession.builder().config(conf).getOrCreate();
    try {
      Dataset<Row> pixels =
          spark.read().option("header", true).option("inferSchema", true).csv(digits).drop("digit");
      Lockstep lockstep = Lockstep.on(spark);
      try (var matrix = lockstep.matrix(pixels, List.of(pixels.columns()))) {
        assertThat(lockstep.run(comm -> matrix.block().rowCount()))
            .hasSize(ranks)
            .doesNotContain(0L);
        return new PCA().setK(5).fit(matrix).explainedVariance().values();
      }
    } finally {
      spark.stop();
    }
  }
}
