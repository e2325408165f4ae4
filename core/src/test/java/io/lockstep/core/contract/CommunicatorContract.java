package io.lockstep.core.contract;

import static io.lockstep.core.DataType.FLOAT32;
import static io.lockstep.core.DataType.FLOAT64;
import static io.lockstep.core.DataType.INT64;
import static io.lockstep.core.DataType.INT8;
import static io.lockstep.core.ReduceOp.MAX;
import static io.lockstep.core.ReduceOp.MIN;
import static io.lockstep.core.ReduceOp.PRODUCT;
import static io.lockstep.core.ReduceOp.SUM;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lockstep.core.Buffer;
import io.lockstep.core.CollectiveMismatchException;
import io.lockstep.core.Communicator;
import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.contract.Scenario.Collective;
import io.lockstep.core.contract.Scenario.Form;
import io.lockstep.core.testing.TestRanks;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Combinators;
import net.jqwik.api.RandomGenerator;
import net.jqwik.api.sessions.JqwikSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** What every backend must do. A backend's test extends this, and says how to start its ranks. */
@ParameterizedClass(name = "{0} ranks")
@MethodSource("sizes")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class CommunicatorContract {
  private static final long SEED = 20261225;

  @Parameter int size;
  private TestRanks ranks;

  protected abstract TestRanks start(int rankCount);

  protected IntStream sizes() {
    return IntStream.of(1, 2, 4, 7);
  }

  /** Where the scenarios put their buffers. */
  protected List<Placement> placements() {
    return List.of(Placement.HOST);
  }

  @BeforeParameterizedClassInvocation
  protected void startRanks(int rankCount) {
    ranks = start(rankCount);
  }

  @AfterParameterizedClassInvocation
  protected void stopRanks() {
    if (ranks != null) {
      ranks.close();
      ranks = null;
    }
  }

  @Test
  protected void ranksAreNumberedInOrder() {
    assertThat(ranks.run(Communicator::rank)).isEqualTo(IntStream.range(0, size).boxed().toList());
    assertThat(ranks.run(Communicator::size)).containsOnly(size);
  }

  @Test
  protected void everyCollectiveWorksOnAwkwardLengths() {
    List<Scenario> scenarios = new ArrayList<>();
    for (Collective collective : Collective.values()) {
      for (int length : new int[] {0, 1, size - 1, 5 * size + 1}) {
        for (Form form : Form.values()) {
          placements()
              .forEach(
                  at ->
                      scenarios.add(
                          new Scenario(
                              collective, FLOAT64, SUM, length, form, at, scenarios.size() / 3)));
        }
      }
    }
    play(scenarios);
  }

  @Test
  protected void everyCollectiveWorksOnMessagesOfManyPieces() {
    List<Scenario> scenarios = new ArrayList<>();
    for (Collective collective : Collective.values()) {
      int length = collective == Collective.ALL_REDUCE ? 40_000 * size + 1 : 70_001;
      for (Form form : Form.values()) {
        placements()
            .forEach(
                at ->
                    scenarios.add(
                        new Scenario(
                            collective, INT64, SUM, length, form, at, scenarios.size() / 3)));
      }
    }
    play(scenarios);
  }

  @Test
  protected void everyTypeReducesWithEveryOperator() {
    List<Scenario> scenarios = new ArrayList<>();
    for (DataType type : DataType.values()) {
      for (ReduceOp op : ReduceOp.values()) {
        placements()
            .forEach(
                at ->
                    scenarios.add(
                        new Scenario(Collective.ALL_REDUCE, type, op, 301, Form.IN_PLACE, at, 2)));
      }
    }
    play(scenarios);
  }

  @Test
  protected void randomCallsAgreeWithTheSequentialModel() {
    JqwikSession.run(() -> play(randomScenarios()));
  }

  private List<Scenario> randomScenarios() {
    RandomGenerator<Scenario> generator =
        Combinators.combine(
                Arbitraries.of(Collective.class),
                Arbitraries.of(DataType.class),
                Arbitraries.of(ReduceOp.class),
                Arbitraries.oneOf(
                    Arbitraries.integers().between(0, 40),
                    Arbitraries.integers().between(0, 30_000)),
                Arbitraries.of(Form.class),
                Arbitraries.of(placements()),
                Arbitraries.longs())
            .as(Scenario::new)
            .generator(1000);
    var random = new Random(SEED + size);
    return IntStream.range(0, 200).mapToObj(i -> generator.next(random).value()).toList();
  }

  @Test
  protected void anAllReduceRoundsWithinTheBoundAndGivesEveryRankTheSameBits() {
    for (int length : new int[] {100, 100_000}) {
      List<float[]> inputs =
          IntStream.range(0, size).mapToObj(rank -> gaussian(rank, length)).toList();
      List<float[]> results =
          ranks.run(
              comm -> {
                float[] data = gaussian(comm.rank(), length);
                comm.allReduce(data, SUM);
                return data;
              });
      assertThat(results).allMatch(result -> Arrays.equals(result, results.get(0)));
      for (int i = 0; i < length; i += 7) {
        int at = i;
        double exact = inputs.stream().mapToDouble(input -> input[at]).sum();
        double bound =
            size * 0x1p-24 * inputs.stream().mapToDouble(input -> Math.abs(input[at])).sum();
        assertThat((double) results.get(0)[i]).isCloseTo(exact, within(bound));
      }
    }
  }

  @Test
  protected void arraysWorkLikeBuffers() {
    ranks.check(
        comm -> {
          int n = comm.size();
          double[] doubles = {comm.rank() + 1.0};
          float[] floats = {comm.rank() == n - 1 ? Float.NaN : 1, comm.rank()};
          int[] ints = {-1};
          long[] longs = {comm.rank()};
          byte[] bytes = {(byte) comm.rank()};
          comm.allReduce(doubles, SUM);
          comm.allReduce(floats, MAX);
          comm.allReduce(ints, PRODUCT);
          comm.broadcast(bytes, n - 1);
          assertThat(doubles).containsExactly(n * (n + 1) / 2.0);
          assertThat(floats).containsExactly(Float.NaN, n - 1);
          assertThat(ints).containsExactly(n % 2 == 0 ? 1 : -1);
          assertThat(bytes).containsExactly(n - 1);
          assertThat(comm.allGather(longs)).isEqualTo(LongStream.range(0, n).toArray());
        });
  }

  @Test
  protected void noRankLeavesABarrierBeforeAllHaveEntered() {
    List<long[]> times =
        ranks.run(
            comm -> {
              Thread.sleep(comm.rank() == 0 ? 100 : 0);
              long entered = System.currentTimeMillis();
              comm.barrier();
              return new long[] {entered, System.currentTimeMillis()};
            });
    assertThat(times).allMatch(time -> time[1] >= times.get(0)[0]);
  }

  @Test
  protected void objectsAreBroadcastAndGathered() {
    ranks.check(
        comm -> {
          int last = comm.size() - 1;
          assertThat(comm.broadcastObject(comm.rank() == last ? "model" : null, last))
              .isEqualTo("model");
          assertThat(comm.async().allGatherObjects("x".repeat(comm.rank())).get(60, SECONDS))
              .isEqualTo(IntStream.rangeClosed(0, last).mapToObj("x"::repeat).toList());
        });
  }

  @Test
  protected void aSplitGroupsByColourAndOrdersByKey() {
    ranks.check(
        comm -> {
          int[] members =
              IntStream.range(0, comm.size())
                  .map(r -> comm.size() - 1 - r)
                  .filter(r -> r % 2 == comm.rank() % 2)
                  .toArray();
          Communicator half = comm.split(-(comm.rank() % 2), -comm.rank());
          assertThat(half.allGather(new int[] {comm.rank()})).isEqualTo(members);
          for (Collective collective : Collective.values()) {
            Play.on(
                half,
                new Scenario(collective, FLOAT32, MIN, 9, Form.OUT_OF_PLACE, comm.placement(), 2));
          }
          Communicator quarter = half.async().split(half.rank() % 2, 0).get(60, SECONDS);
          int[] one = {1};
          quarter.allReduce(one, SUM);
          assertThat(one[0]).isEqualTo((half.size() + 1 - half.rank() % 2) / 2);
        });
  }

  @Test
  protected void asynchronousCallsKeepTheirOrder() {
    ranks.check(
        comm -> {
          long[] value = {1};
          List<CompletableFuture<Void>> futures = new ArrayList<>();
          for (int i = 0; i < 5; i++) {
            futures.add(comm.async().allReduce(Buffer.wrap(value), SUM));
          }
          comm.allReduce(value, SUM);
          assertThat(futures).allMatch(CompletableFuture::isDone);
          assertThat(value[0]).isEqualTo((long) Math.pow(comm.size(), 6));
        });
  }

  @Test
  protected void aFunctionThatReturnsWithWorkPendingWaitsForIt() {
    List<int[]> results =
        ranks.run(
            comm -> {
              Thread.sleep(comm.rank() == 0 ? 50 : 0);
              int[] one = {1};
              var unused = comm.async().allReduce(Buffer.wrap(one), SUM);
              return one;
            });
    assertThat(results).allMatch(result -> result[0] == size);
  }

  @Test
  protected void aBufferInUseCannotBeClosed() {
    assumeTrue(size == 2, "two ranks show it");
    ranks.check(
        comm -> {
          Buffer data = comm.allocate("gradient", FLOAT64, 10);
          if (comm.rank() == 1) {
            // Rank 0's call cannot complete before this rank joins it.
            Thread.sleep(1000);
          }
          CompletableFuture<Void> pending = comm.async().allReduce(data, SUM);
          if (comm.rank() == 0) {
            assertThatThrownBy(data::close)
                .hasMessageContainingAll(
                    "'gradient'", "in use by allReduce at CommunicatorContract.java:");
            assertThatThrownBy(() -> pending.get(1, MILLISECONDS))
                .isInstanceOf(TimeoutException.class);
          }
          pending.get(60, SECONDS);
          data.close();
        });
  }

  @Test
  protected void aKeptBufferIsThereInTheNextRun() {
    ranks.check(
        comm -> {
          comm.keep(comm.allocate("state", INT64, 2)).fill(comm.rank());
          comm.allocate("temporary", INT64, 2);
        });
    ranks.check(
        comm -> {
          assertThat(comm.kept("temporary")).isEmpty();
          try (Buffer state = comm.kept("state").orElseThrow()) {
            assertThat(state.getLong(1)).isEqualTo(comm.rank());
          }
          assertThat(comm.kept("state")).isEmpty();
        });
  }

  @Test
  protected void ranksThatAllRefuseACallCarryOn() {
    ranks.check(
        comm -> {
          assertThatThrownBy(() -> comm.broadcast(new int[1], 9)).hasMessageContaining("root = 9");
          assertThat(comm.allGather(new int[] {7})).containsOnly(7);
        });
  }

  @Test
  protected void ranksThatDisagreeAllGetAnErrorAndTheNextRunWorks() {
    assumeTrue(size > 1, "one rank cannot disagree");
    ranks.check(
        comm -> {
          Buffer data = comm.allocate("data", FLOAT64, comm.rank() == 1 ? 100_000 : 1024);
          assertThat(catchThrowable(() -> comm.allReduce(data, SUM)))
              .isInstanceOf(CollectiveMismatchException.class)
              .hasMessageContainingAll(
                  "FLOAT64 x 1024, SUM)", "FLOAT64 x 100000, SUM)", "CommunicatorContract.java:");
        });
    ranks.check(comm -> assertThat(comm.allGather(new int[] {7})).containsOnly(7));
  }

  @Test
  @Tag("large")
  @Timeout(900)
  protected void buffersAboveTwoGibibytesWork() {
    assumeTrue(size == 2, "two ranks show it");
    ranks.check(
        comm -> {
          long length = (1L << 31) + 1001;
          Buffer data = comm.allocate("large", INT8, length);
          Buffer other = comm.allocate("other", INT8, length);
          long[] probes = {0, (1L << 31) - 1, 1L << 31, length - 1};
          data.fill(comm.rank() + 1);
          data.setLong(length - 1, 10 * (comm.rank() + 1L));
          comm.allReduce(data, SUM);
          assertThat(Arrays.stream(probes).map(data::getLong)).containsExactly(3L, 3L, 3L, 30L);
          comm.scan(data, other, SUM);
          comm.broadcast(other, 1);
          assertThat(Arrays.stream(probes).map(other::getLong)).containsExactly(6L, 6L, 6L, 60L);
          data.fill(comm.rank());
          comm.sendReceive(data, 1 - comm.rank(), other, 1 - comm.rank());
          assertThat(Arrays.stream(probes).map(other::getLong)).containsOnly(1L - comm.rank());
          comm.allGather(data.slice(0, length / 2), other.slice(1, length - 1));
          assertThat(Arrays.stream(probes).skip(1).map(other::getLong)).containsOnly(1L);
        });
  }

  private void play(List<Scenario> scenarios) {
    ranks.check(
        comm -> {
          for (Scenario scenario : scenarios) {
            Play.on(comm, scenario);
          }
        });
  }

  private static float[] gaussian(int seed, int length) {
    var random = new Random(seed);
    float[] values = new float[length];
    for (int i = 0; i < length; i++) values[i] = (float) random.nextGaussian();
    return values;
  }
}
