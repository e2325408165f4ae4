package io.lockstep;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lockstep.core.testing.Mpi;
import io.lockstep.internal.tools.cli.Launcher;
import java.io.IOException;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The launcher's jobs on the mpi backend, with two executor JVMs. */
class MpiJobsTest {
  private final ObjectMapper mapper = new ObjectMapper();

  @BeforeEach
  void requireMpi() {
    Mpi.require();
  }

  @Test
  void statsGivesTheDigitsFigures() throws IOException {
    Path digits = Path.of(System.getProperty("project.root"), "notebooks/data/digits.csv");
    JsonNode report = run("stats", digits.toString());
    JsonNode expected = mapper.readTree(MpiJobsTest.class.getResource("/digits.expected.json"));

    assertThat(report.get("backend").asText()).isEqualTo("mpi");
    assertThat(report.get("ranks").asInt()).isEqualTo(2);
    assertThat(report.get("rows").asLong()).isEqualTo(expected.get("rows").asLong());
    // The file's first column is the label.
    for (String figure : new String[] {"mean", "std", "min", "max"}) {
      assertThat(expected.get(figure)).hasSize(64);
      for (int column = 0; column < 64; column++) {
        assertThat(report.get("columns").get(1 + column).get(figure).asDouble())
            .as("%s of column %d", figure, column)
            .isCloseTo(expected.get(figure).get(column).asDouble(), within(1e-9));
      }
    }
  }

  @Test
  @Tag("large")
  void theCollectivesBenchmarksRunAndGetNothingWrong() throws IOException {
    JsonNode report = run("bench", "collectives", "--scale", "0.0001");

    assertThat(report.get("cases").findValuesAsText("name"))
        .containsExactly(
            "mpi-64m",
            "mpi-1m",
            "embedded-64m",
            "embedded-8b",
            "checks-1m",
            "trace-1m",
            "trace-8b");
    assertThat(report.get("sweep").findValuesAsText("collective")).contains("all-reduce", "scan");
    assertThat(report.findValuesAsText("wrong")).containsOnly("0");
  }

  private static JsonNode run(String... job) throws IOException {
    Stream<String> flags =
        Stream.of("--backend", "mpi", "--master", "local-cluster[2,1,2048]", "--json");
    return Launcher.run(Stream.concat(Stream.of(job), flags).toArray(String[]::new)).json();
  }
}
