package io.lockstep.core;

import static io.lockstep.core.ReduceOp.AVERAGE;
import static io.lockstep.core.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.params.provider.Arguments.argumentSet;

import io.lockstep.core.testing.TestRanks;
import io.lockstep.core.testing.ThreadRanks;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class BadArgumentsTest {
  @AutoClose private final TestRanks ranks = new ThreadRanks(2, 1, ThreadRanks.EMBEDDED);

  static Stream<Arguments> badCalls() {
    Buffer four = ints(4);
    return Stream.of(
        bad("root = 2 is not a rank", comm -> comm.broadcast(four, 2)),
        bad("source = -1 is not a rank", comm -> comm.receive(four, -1)),
        bad("destination = 0 is this rank", comm -> comm.send(four, 0)),
        bad(
            "receive has length 3, but must have length 4",
            comm -> comm.allReduce(four, ints(3), SUM)),
        bad("receive has length 4, but must have length 6", comm -> comm.allGather(ints(3), four)),
        bad(
            "receive has type FLOAT32, but send has type INT32",
            comm -> comm.scan(four, Buffer.wrap(new float[4]), SUM)),
        bad("receive = null is not a buffer", comm -> comm.reduce(four, null, SUM, 0)),
        bad(
            "counts[1] = -1 is negative",
            comm -> comm.allGather(ints(2), four, new long[] {2, -1})),
        bad(
            "counts = [2, 1] must add up to 4",
            comm -> comm.gather(ints(2), four, new long[] {2, 1}, 0)),
        bad(
            "counts = [4] must have one entry for each of 2 ranks",
            comm -> comm.scatter(four, new long[] {4}, ints(4), 0)),
        bad(
            "sendCounts[0] = 1 and receiveCounts[0] = 2",
            comm -> comm.allToAll(four, new long[] {1, 3}, ints(4), new long[] {2, 2})),
        bad("length 3, which 2 ranks do not divide", comm -> comm.allToAll(ints(3), ints(3))),
        bad("overlap", comm -> comm.allReduce(four.slice(0, 3), four.slice(1, 3), SUM)),
        bad("overlap", comm -> comm.allGather(four.slice(2, 2), four)),
        bad(
            "op = AVERAGE needs a floating-point type, not INT32",
            comm -> comm.allReduce(four, AVERAGE)),
        bad("the limit is 16,777,216", comm -> comm.broadcastObject(new byte[17 << 20], 0)),
        bad(
            "send = buffer 'gone' (INT32 x 1) is closed",
            comm -> {
              Buffer gone = comm.allocate("gone", DataType.INT32, 1);
              gone.close();
              var unused = comm.async().allReduce(gone, SUM);
            }));
  }

  @ParameterizedTest
  @MethodSource("badCalls")
  void theCallerHearsOfItsArgumentAndSoDoesTheOtherRank(String message, TestRanks.Check call) {
    List<Throwable> errors =
        ranks.run(comm -> catchThrowable(comm.rank() == 0 ? () -> call.run(comm) : comm::barrier));

    assertThat(errors.get(0))
        .isInstanceOfAny(IllegalArgumentException.class, IllegalStateException.class)
        .hasMessageContaining(message);
    assertThat(errors.get(1))
        .isInstanceOf(CollectiveMismatchException.class)
        .hasMessageContaining(message);
  }

  @Test
  void aCommunicatorEndsWithItsRun() {
    Communicator leaked = ranks.run(comm -> comm).get(0);

    assertThatThrownBy(leaked::barrier).hasMessageContaining("communicator is closed");
  }

  private static Arguments bad(String message, TestRanks.Check call) {
    return argumentSet(message, message, call);
  }

  private static Buffer ints(int length) {
    return Buffer.wrap(new int[length]);
  }
}
