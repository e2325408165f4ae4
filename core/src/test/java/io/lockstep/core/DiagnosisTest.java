package io.lockstep.core;

import static io.lockstep.core.ReduceOp.MAX;
import static io.lockstep.core.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.core.testing.ThreadRanks;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/**
 * What would be a hang elsewhere. The timeout is an hour, so only a diagnosis ends these in time.
 */
class DiagnosisTest {
  private final ThreadRanks ranks =
      new ThreadRanks(4, 2, ThreadRanks.EMBEDDED).withTimeout(Duration.ofHours(1));

  @AfterEach
  void theNextRunWorks() {
    try (ranks) {
      assertThat(
              ranks
                  .withTimeout(Duration.ofMinutes(1))
                  .run(comm -> comm.allGather(new int[1]).length))
          .containsOnly(4);
    }
  }

  @Test
  void aDifferentCallIsShownWithEachRanksLine() {
    assertThatThrownBy(
            () ->
                ranks.check(
                    comm -> {
                      comm.barrier();
                      if (comm.rank() == 1) {
                        comm.barrier();
                      } else {
                        comm.allReduce(new double[1024], SUM);
                      }
                    }))
        .isInstanceOf(CollectiveMismatchException.class)
        .message()
        .startsWith("Ranks disagree at collective 2:")
        .containsPattern(
            "ranks 0, 2, 3 +allReduce\\(FLOAT64 x 1024, SUM\\) +at DiagnosisTest.java:\\d+\n")
        .containsPattern("rank 1 +barrier\\(\\) +at DiagnosisTest.java:\\d+ +\\(process 0\\)");
  }

  @Test
  void aDifferentOperatorRootOrCountIsNeverAResult() {
    assertThatThrownBy(
            () -> ranks.check(comm -> comm.allReduce(new int[1], comm.rank() == 3 ? MAX : SUM)))
        .hasMessageContainingAll("SUM", "MAX");
    assertThatThrownBy(() -> ranks.check(comm -> comm.broadcast(new int[1], comm.rank() / 3)))
        .hasMessageContainingAll("root 0", "root 1");
    assertThatThrownBy(
            () ->
                ranks.check(
                    comm ->
                        comm.gather(
                            Buffer.wrap(new int[1]),
                            Buffer.wrap(new int[5]),
                            new long[] {1, 1, 2, 1},
                            0)))
        .isInstanceOf(CollectiveMismatchException.class)
        .hasMessageContaining("[1, 1, 2, 1]");
  }

  @Test
  void sendsThatWaitForEachOtherPointToSendReceive() {
    assertThatThrownBy(
            () -> ranks.check(comm -> comm.send(Buffer.wrap(new int[1]), comm.rank() ^ 1)))
        .hasMessageContaining("use sendReceive");
    assertThatThrownBy(
            () -> ranks.check(comm -> comm.send(Buffer.wrap(new int[1]), (comm.rank() + 1) % 4)))
        .hasMessageContainingAll("in a circle", "use sendReceive");
  }

  @Test
  void aSlowRankIsNoFault() {
    ranks.check(
        comm -> {
          int[] token = {comm.rank()};
          if (comm.rank() == 0) {
            Thread.sleep(1500);
          } else {
            comm.receive(Buffer.wrap(token), comm.rank() - 1);
          }
          if (comm.rank() < 3) {
            comm.send(Buffer.wrap(token), comm.rank() + 1);
          }
          assertThat(token).containsExactly(0);
        });
  }

  @Test
  void aTimeoutNamesTheMissingRankAndItsLastCall() {
    var timedOut = new CountDownLatch(1);
    ranks.withTimeout(Duration.ofSeconds(2));

    assertThatThrownBy(
            () ->
                ranks.check(
                    comm -> {
                      comm.broadcast(new int[7], 0);
                      if (comm.rank() == 2) {
                        timedOut.await();
                      }
                      try {
                        comm.barrier();
                      } finally {
                        timedOut.countDown();
                      }
                    }))
        .isInstanceOf(CollectiveTimeoutException.class)
        .hasMessageContainingAll(
            "after 2s",
            "rank 2 (process 1) has not arrived. Its last call: broadcast(INT32 x 7, root 0)",
            "spark.lockstep.timeout");
  }

  @Test
  void anAsynchronousFailureThatNobodyAwaitsFailsTheRun() {
    assertThatThrownBy(
            () ->
                ranks.run(
                    comm -> comm.async().broadcast(Buffer.wrap(new int[1]), comm.rank()).isDone()))
        .isInstanceOf(CollectiveMismatchException.class);
  }

  @Test
  void aCallbackMayMakeABlockingCall() {
    ranks.check(
        comm -> {
          int[] one = {1};
          comm.async().barrier().thenRun(() -> comm.allReduce(one, SUM)).get();
          assertThat(one).containsExactly(4);
        });
  }
}
