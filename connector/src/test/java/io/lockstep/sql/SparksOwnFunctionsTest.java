package io.lockstep.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.sql.Row;
import org.apache.spark.util.VersionUtils;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code vector_sum} and {@code vector_avg}, through Lockstep's plan and through Spark's. */
@Tag("smoke")
class SparksOwnFunctionsTest {
  private static Queries queries;

  @BeforeAll
  static void start() {
    var version = VersionUtils.majorMinorVersion(org.apache.spark.package$.MODULE$.SPARK_VERSION());
    assumeTrue((int) version._1() * 100 + (int) version._2() >= 402, "Spark has these from 4.2");
    queries = new Queries("local[2]");
  }

  @AfterAll
  static void stop() {
    if (queries != null) {
      queries.close();
    }
  }

  @Test
  void typesAndNullRulesAreKept() {
    String sql =
        """
        SELECT k, vector_sum(v), vector_avg(v), vec_max(array(id)), count(*) FROM (
          SELECT id, id % 4 AS k, CASE
            WHEN id % 4 = 3 THEN NULL
            WHEN id % 4 = 2 THEN array()
            WHEN id % 8 = 0 THEN array(1000F, NULL)
            ELSE array(float(id % 4), 0.5F) END AS v
          FROM range(0, 64, 1, 4))
        GROUP BY k""";

    List<Row> rows = queries.byBoth(sql);

    assertThat(rows.stream().map(Row::json))
        .anyMatch(row -> row.matches(".\"k\":0,.*:\\[0.0,4.0],.*:\\[0.0,0.5],.*"))
        .anyMatch(row -> row.matches(".\"k\":2,.*:\\[],.*:\\[],.*"))
        .anyMatch(row -> row.matches(".\"k\":3,.*:null,.*:null,.*"));
  }

  @Test
  void theCollectiveRunsWhenSparkBypassesPartialAggregation() {
    String sql =
        "SELECT id % 3, vec_sum(array(id)), vector_sum(array(1F)), sum(id) FILTER (WHERE id > 9) FROM range(0, 64, 1, 4) GROUP BY 1";

    queries.with(
        Map.of("spark.sql.execution.bypassPartialAggregation", "true"),
        () -> assertThat(queries.byBoth(sql)).hasSize(3));
  }

  @Test
  void floatsAddUpAsDoubles() {
    Row sum =
        queries.byCollective("SELECT vector_sum(array(1F)) FROM range(0, 20000000, 1, 1)").get(0);

    assertThat(sum.getList(0)).containsExactly(20_000_000f);
  }

  /** With one partition a task finds it, and with eight the ranks do. */
  @ParameterizedTest
  @ValueSource(ints = {1, 8})
  void unequalLengthsRaiseSparksOwnError(int partitions) {
    String sql =
        "SELECT vector_avg(array_repeat(1F, if(id = 7, 3, 2))) FROM range(0, 8, 1, %d)"
            .formatted(partitions);
    Throwable[] sparks = {null};
    queries.with(
        Map.of("spark.lockstep.sql.enabled", "false"),
        () -> sparks[0] = catchThrowable(() -> queries.spark.sql(sql).collect()));

    Throwable ours = catchThrowable(() -> queries.spark.sql(sql).collect());

    assertThat(ours).hasSameClassAs(sparks[0]);
    assertThat(ExceptionUtils.getRootCauseMessage(ours))
        .contains("[VECTOR_DIMENSION_MISMATCH]", "vector_avg");
  }
}
