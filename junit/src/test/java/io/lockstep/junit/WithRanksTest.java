package io.lockstep.junit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import io.lockstep.core.Buffer;
import io.lockstep.core.CollectiveTimeoutException;
import io.lockstep.core.DataType;
import io.lockstep.core.ReduceOp;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.testkit.engine.EngineTestKit;

/** The kit without the connector. Tests of the installed jars cover leaked vectors. */
class WithRanksTest {
  @Test
  @WithRanks(3)
  void ranksOnThreadsReduce(Ranks ranks) {
    assertThat(
            ranks.run(
                comm -> {
                  long[] total = {comm.rank() + 1};
                  comm.allReduce(total, ReduceOp.SUM);
                  return total[0] * 10 + comm.rank();
                }))
        .containsExactly(60L, 61L, 62L);
  }

  @Test
  @WithRanks(2)
  void aRanksFailedAssertionIsTheTestsAndTheNextRunWorks(Ranks ranks) {
    assertThatThrownBy(() -> ranks.check(comm -> assertThat(comm.rank()).as("mine").isZero()))
        .isInstanceOf(AssertionError.class)
        .hasMessageContaining("mine");
    assertThat(ranks.run(comm -> comm.size())).containsExactly(2, 2);
  }

  @Test
  @WithRanks(value = 2, timeoutSeconds = 1)
  void aLateRankIsAnErrorAndNoHang(Ranks ranks) {
    var gaveUp = new CountDownLatch(1);
    Ranks.Check late =
        comm -> {
          if (comm.rank() == 1) {
            assertThat(gaveUp.await(1, TimeUnit.MINUTES)).isTrue();
          }
          try {
            comm.barrier();
          } finally {
            gaveUp.countDown();
          }
        };
    assertThatThrownBy(() -> ranks.check(late)).isInstanceOf(CollectiveTimeoutException.class);
  }

  @Test
  void aLeakFailsTheTestOrTheClassThatMadeIt() {
    Map<String, String> failures = failures(Leaky.class);

    assertThat(failures).containsOnlyKeys("forgets(Ranks)", "keeps(Ranks)", "WithRanksTest$Leaky");
    assertThat(failures.get("forgets(Ranks)"))
        .containsPattern("2 x .*'forgotten'.*WithRanksTest.java:\\d+");
    assertThat(failures.get("keeps(Ranks)")).contains("'kept'");
    assertThat(failures.get("WithRanksTest$Leaky"))
        .contains("'shared'")
        .doesNotContain("'kept'", "'forgotten'");
  }

  @Test
  void misuseIsNamed() {
    Map<String, String> failures = failures(Misused.class);

    assertThat(failures).hasSize(3);
    assertThat(failures.get("noRanks(Ranks)")).contains("1 to 256 ranks", "not 0 ranks");
    assertThat(failures.get("badSetting(SparkSession)")).contains("'oops'", "key=value");
    assertThat(failures.get("secondSession(SparkSession)")).contains("a SparkContext is running");
  }

  private static Map<String, String> failures(Class<?> tests) {
    return EngineTestKit.engine("junit-jupiter")
        .selectors(selectClass(tests))
        .execute()
        .allEvents()
        .failed()
        .stream()
        .collect(
            Collectors.toMap(
                event -> event.getTestDescriptor().getDisplayName(),
                event ->
                    event
                        .getRequiredPayload(TestExecutionResult.class)
                        .getThrowable()
                        .orElseThrow()
                        .getMessage()));
  }

  @WithRanks(2)
  static class Leaky {
    @BeforeAll
    static void share(Ranks ranks) {
      ranks.check(comm -> comm.keep(comm.allocate("shared", DataType.INT8, 1)));
    }

    @Test
    void forgets(Ranks ranks) {
      ranks.check(comm -> comm.allocate("forgotten", DataType.INT8, 1));
    }

    @Test
    void keeps(Ranks ranks) {
      ranks.check(comm -> comm.keep(comm.allocate("kept", DataType.INT8, 1)));
    }

    @Test
    void tidies(Ranks ranks) {
      ranks.check(comm -> comm.keep(comm.allocate("brief", DataType.INT8, 1)));
      ranks.check(comm -> comm.kept("brief").ifPresent(Buffer::close));
    }
  }

  static class Misused {
    @Test
    @WithRanks(0)
    void noRanks(Ranks unused) {}

    @Test
    @WithRanks(value = 1, conf = "oops")
    void badSetting(SparkSession unused) {}

    @Nested
    @WithRanks(value = 1, conf = "spark.sql.extensions=")
    class WithASession {
      WithASession(SparkSession spark) {
        assertThat(spark.sparkContext().master()).isEqualTo("local[1]");
      }

      @Test
      @WithRanks(2)
      void secondSession(SparkSession unused) {}
    }
  }
}
