package io.lockstep.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.barrier.testing.Sparks;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Set-ups in which a careless plan would hang. */
class SqlSetUpsTest {
  @Test
  @Tag("large")
  void twoAggregatesInOneQueryShareOneSlot() {
    try (var queries = new Queries("local[1]")) {
      queries
          .spark
          .range(0, 60, 1, 3)
          .selectExpr("id", "id % 6 AS k", "array(id, 1) AS v")
          .createOrReplaceTempView("t");

      SqlPlansTest.checkTwoInOneQuery(queries);
    }
  }

  @Test
  void dynamicAllocationKeepsSparksPlan() {
    try (var queries =
        new Queries(
            Sparks.conf("local-cluster[1,1,1024]")
                .set("spark.dynamicAllocation.enabled", "true"))) {
      assertThat(Queries.plan(queries.spark.sql("SELECT vec_sum(array(id)) FROM range(9)")))
          .doesNotContain(Queries.NODE)
          .contains("dynamic allocation is on");
    }
  }
}
