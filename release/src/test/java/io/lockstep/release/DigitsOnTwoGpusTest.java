package io.lockstep.release;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lockstep.Lockstep;
import io.lockstep.barrier.internal.spark.EmbeddedSpark;
import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.ManagedBuffer;
import io.lockstep.core.testing.GpuCluster;
import io.lockstep.core.testing.Requirements;
import io.lockstep.internal.tools.cli.Main;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The main job, on two executors to which Spark gives a GPU each, and with the backend left to
 * {@code auto}.
 */
@Tag("gpu")
@Tag("gpu-count")
class DigitsOnTwoGpusTest {
  private final String digits = Shipped.ROOT.resolve("notebooks/data/digits.csv").toString();
  private final ObjectMapper json = new ObjectMapper();
  private Map<String, String> settings;
  private JsonNode expected;

  @BeforeEach
  void needsTwoGpus() throws IOException {
    Requirements.gpus(2);
    settings = GpuCluster.settings(2);
    settings.remove("spark.lockstep.backend");
    settings.put("spark.sql.files.maxPartitionBytes", "20000");
    expected =
        json.readTree(
            Shipped.ROOT.resolve("connector/src/test/resources/digits.expected.json").toFile());
  }

  @Test
  void statsGivesNumPysFigures() throws IOException {
    JsonNode stats = launch("stats", digits);

    assertThat(stats.get("backend").asText()).isEqualTo("nccl");
    assertThat(stats.get("rowsPerRank")).hasSize(2).allMatch(rows -> rows.asLong() > 0);
    for (String figure : List.of("mean", "std", "min", "max")) {
      assertClose(
          stats.get("columns").findValues(figure).stream()
              .skip(1)
              .mapToDouble(JsonNode::asDouble)
              .toArray(),
          "/" + figure);
    }
  }

  @Test
  void kmeansGivesScikitLearnsClusters() throws IOException {
    settings.put("spark.lockstep.backend", "nccl");

    JsonNode clusters = launch("kmeans", digits, "-k10", "--init=first-rows", "--exclude=digit");

    assertThat(clusters.get("cost").asDouble())
        .isCloseTo(expected.at("/kmeansFromFirstKRows/cost").asDouble(), within(1e-6));
    assertThat(clusters.get("sizes")).isEqualTo(expected.at("/kmeansFromFirstKRows/sizes"));
  }

  @Test
  @SuppressWarnings("unchecked")
  void theReadmesExampleGivesTheMeansAndTheMeansByLabel(@TempDir Path folder) throws Exception {
    Example readme = Example.of(Example.Kind.STATEMENTS).get(0);
    String telling =
        readme
            .source()
            .replace(
                "README_md_1 {",
                "Telling { public static List<Object> results = new ArrayList<>();")
            .replace("x.columnMeans();", "x.columnMeans(); results.add(mean);")
            .replace("df.groupBy", "results.add(totals); results.add(df.groupBy")
            .replace(".show();", ");");
    var example = new Example(Example.Kind.STATEMENTS, "Telling", telling);
    Example.compile(List.of(example), "", folder, Path.of(System.getProperty("test.classes")));
    var conf = new SparkConf().set("spark.sql.extensions", "io.lockstep.LockstepExtensions");
    settings.forEach(conf::set);

    try (SparkSession spark =
        SparkSession.builder().config(EmbeddedSpark.configure(conf)).getOrCreate()) {
      Dataset<Row> file =
          spark.read().option("header", true).option("inferSchema", true).csv(digits);
      Dataset<Row> df =
          file.selectExpr(
              "digit as label",
              "array(%s) as embedding".formatted(String.join(", ", file.drop("digit").columns())));
      example.load().getMethod("run", SparkSession.class, Dataset.class).invoke(null, spark, df);

      List<?> results = (List<?>) example.load().getField("results").get(null);
      Dataset<Row> byLabel = (Dataset<Row>) results.get(2);
      assertClose((double[]) results.get(0), "/mean");
      assertThat(results.get(1)).isEqualTo(List.of(1.5, 1.5));
      assertThat(byLabel.collectAsList())
          .hasSize(10)
          .allSatisfy(
              row ->
                  assertClose(
                      row.<Double>getList(1).stream().mapToDouble(x -> x).toArray(),
                      "/meanByLabel/" + row.get(0)));
      assertThat(byLabel.queryExecution().executedPlan().toString())
          .contains("LockstepAggregate")
          .doesNotContain("fell back");
      assertThat(
              Lockstep.on(spark)
                  .run(
                      comm ->
                          comm.backend()
                              + " on "
                              + ((ManagedBuffer) comm.allocate("cell", DataType.INT8, 1))
                                  .region()
                                  .device()
                                  .name()
                                  .substring(0, 5)))
          .containsExactlyInAnyOrder("nccl on GPU 0", "nccl on GPU 1");
    }
  }

  private void assertClose(double[] actual, String path) throws IOException {
    assertThat(actual)
        .as(path)
        .containsExactly(json.treeToValue(expected.at(path), double[].class), within(1e-12));
  }

  private JsonNode launch(String... job) throws IOException {
    List<String> arguments = new ArrayList<>(List.of(job));
    arguments.add("--json");
    settings.forEach((key, value) -> arguments.add("--conf=" + key + "=" + value));
    var out = new StringWriter();
    var err = new StringWriter();
    assertThat(
            Main.run(arguments.toArray(String[]::new), new PrintWriter(out), new PrintWriter(err)))
        .as("%s", err)
        .isZero();
    return json.readTree(out.toString());
  }
}
