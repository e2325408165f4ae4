package io.lockstep.release;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;
import static org.junit.platform.testkit.engine.EventConditions.event;
import static org.junit.platform.testkit.engine.EventConditions.finishedWithFailure;
import static org.junit.platform.testkit.engine.EventConditions.test;
import static org.junit.platform.testkit.engine.TestExecutionResultConditions.message;

import io.lockstep.Lockstep;
import io.lockstep.core.DataType;
import io.lockstep.junit.WithRanks;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.platform.testkit.engine.EngineTestKit;

/** The test kit together with the connector. */
class KitTest {
  @Test
  void eachLeakOnSparkFailsItsOwnTest() {
    EngineTestKit.engine("junit-jupiter")
        .selectors(selectClass(UsersTests.class))
        .execute()
        .allEvents()
        .assertStatistics(all -> all.failed(3))
        .failed()
        .assertEventsMatchLoosely(
            event(
                test("dropsAVector"),
                finishedWithFailure(message(text -> text.contains("KitTest.java")))),
            event(
                test("forgetsABuffer"),
                finishedWithFailure(message(text -> text.matches("(?s).*3 x .*'lost'.*")))),
            event(
                test("keepsABuffer"),
                finishedWithFailure(message(text -> text.contains("'held'")))));
  }

  @WithRanks(3)
  static class UsersTests {
    @Test
    void dropsAVector(SparkSession spark) {
      assertThat(Lockstep.on(spark).range(0, 5).sum()).isEqualTo(10);
      System.gc();
    }

    @Test
    void forgetsABuffer(SparkSession spark) {
      Lockstep.on(spark).run(comm -> comm.allocate("lost", DataType.INT8, 1).length());
    }

    @Test
    void keepsABuffer(SparkSession spark) {
      Lockstep.on(spark)
          .run(
              comm -> {
                comm.keep(comm.allocate("held", DataType.INT8, 1));
                return true;
              });
    }

    @Test
    void queriesOnThreeRanks(SparkSession spark) {
      var sums = spark.sql("SELECT vec_sum(array(id)) FROM range(5)");

      assertThat(sums.first().getList(0)).containsExactly(10.0);
      assertThat(sums.queryExecution().executedPlan().toString()).contains("LockstepAggregate");
      assertThat(Lockstep.on(spark).run(comm -> comm.rank())).containsExactly(0, 1, 2);
    }
  }
}
