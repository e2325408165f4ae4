package io.lockstep.core.internal.nccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.backend.Backend;
import io.lockstep.core.internal.backend.BootstrapChannel;
import io.lockstep.core.internal.backend.Transfer;
import io.lockstep.core.internal.cuda.CudaDevice;
import io.lockstep.core.internal.cuda.CudaTarget;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.RankMemory;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.natives.NativeLibraries;
import io.lockstep.core.internal.util.Cores;
import io.lockstep.core.internal.util.Waiter;
import io.lockstep.core.testing.Requirements;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** One rank on each of up to four GPUs, as threads. With one GPU this shows little of NCCL. */
@Tag("gpu")
@Tag("gpu-count")
class NcclBackendTest {
  private static final NativeLibraries LIBRARIES = new NativeLibraries(List.of());
  private static final Duration TIMEOUT = Duration.ofSeconds(60);

  /** More {@code int}s than the staging area holds. */
  private static final int LONG = (8 << 20) + 5;

  private int size;

  private record Rank(int number, NcclBackend backend, RankMemory memory, Waiter waiter) {
    Region ints(Placement placement, int length, IntUnaryOperator values) {
      Region region = memory.pool(placement).allocate("ints", "", DataType.INT32, length).region();
      Region.of(IntStream.range(0, length).map(values).toArray()).copyTo(region);
      return region;
    }
  }

  /** Carries the one letter that each rank gets. */
  private record Letters(int rank, int size, Map<Integer, byte[]> boxes)
      implements BootstrapChannel {
    @Override
    public void send(int peer, byte[] letter) {
      boxes.put(peer, letter);
    }

    @Override
    public byte[] receive(int peer, Waiter waiter) {
      waiter.until(() -> boxes.containsKey(rank));
      return boxes.get(rank);
    }
  }

  @BeforeEach
  void needsGpusAndNccl() {
    size = Math.min(4, Requirements.gpu().gpus().size());
    Requirements.library(() -> Nccl.load(LIBRARIES, CudaTarget.ANY));
  }

  @ParameterizedTest
  @EnumSource
  void nativeCollectivesGiveTheClosedForms(Placement placement) {
    assumeTrue(size > 1 || placement == Placement.GPU, "One rank composes these on the host.");
    int part = LONG / size;
    IntUnaryOperator sum = i -> size * i + size * (size - 1) / 2;
    onEveryRank(
        rank -> {
          int me = rank.number();
          Backend backend = rank.backend();
          Waiter waiter = rank.waiter();
          Region send = rank.ints(placement, part * size, i -> i + me);
          Region all = rank.ints(placement, part * size, i -> -1);
          Region own = all.slice((long) me * part, part);

          assertThat(backend.allReduce(send, all, ReduceOp.MAX, waiter)).isTrue();
          assertInts(all, i -> i + size - 1);
          assertThat(backend.reduceScatter(send, own, ReduceOp.SUM, waiter)).isTrue();
          assertInts(own, i -> sum.applyAsInt(me * part + i));
          assertThat(backend.allGather(own, all, waiter)).isTrue();
          assertInts(all, sum);
          assertThat(backend.reduce(send, me == 0 ? all : null, ReduceOp.MIN, 0, waiter)).isTrue();
          assertInts(all, me == 0 ? i -> i : sum);
          assertThat(backend.broadcast(send, size - 1, waiter)).isTrue();
          assertInts(send, i -> i + size - 1);
        });
  }

  @Test
  void floatingPointExtremesAreLeftToBeComposedAndTheBareCallSums() {
    onEveryRank(
        rank -> {
          Region data = rank.ints(Placement.GPU, 3, i -> 1);
          Region floats = data.as(DataType.FLOAT32);

          assertThat(rank.backend().allReduce(floats, floats, ReduceOp.MIN, rank.waiter()))
              .isFalse();
          assertThat(rank.backend().timeBareAllReduce(data, 2, rank.waiter()).toNanos())
              .isPositive();
          assertInts(data, i -> size * size);
        });
  }

  @Test
  void aRingWorksWhenOnlySomeRanksStage() {
    assumeTrue(size > 1, "Needs two GPUs.");
    onEveryRank(
        rank -> {
          int me = rank.number();
          int before = (me + size - 1) % size;
          Placement placement = me % 2 == 0 ? Placement.GPU : Placement.HOST;
          Region receive = rank.ints(placement, LONG, i -> -1);

          rank.backend()
              .exchange(
                  List.of(new Transfer((me + 1) % size, rank.ints(placement, LONG, i -> i + me))),
                  List.of(new Transfer(before, receive)),
                  rank.waiter());

          assertInts(receive, i -> i + before);
        });
  }

  @Test
  void aSplitNumbersItsMembersInTheGivenOrder() {
    onEveryRank(
        rank -> {
          List<Integer> members =
              IntStream.range(0, size)
                  .map(i -> size - 1 - i)
                  .filter(other -> other % 2 == rank.number() % 2)
                  .boxed()
                  .toList();
          Region all = rank.ints(Placement.GPU, members.size(), i -> -1);

          try (Backend group = rank.backend().split(members, rank.waiter())) {
            group.allGather(rank.ints(Placement.GPU, 1, i -> rank.number()), all, rank.waiter());
            assertInts(all, members::get);
            rank.backend().broadcast(all.slice(0, 1), 0, rank.waiter());
          }
        });
  }

  @Test
  void aCollectiveThatNobodyJoinsIsAbortedAndLeavesTheGpuUsable() {
    assumeTrue(size > 1, "Needs two GPUs.");
    var finished = new AtomicInteger();
    onEveryRank(
        rank -> {
          Region data = rank.ints(Placement.GPU, 1, i -> 1);
          rank.backend().allReduce(data, data, ReduceOp.SUM, rank.waiter());
          if (rank.number() == 0) {
            Waiter brief = Waiter.limitedTo(Duration.ofMillis(200), deadline -> "Nobody came");
            assertThatThrownBy(() -> rank.backend().allReduce(data, data, ReduceOp.SUM, brief))
                .hasMessage("Nobody came");
            assertThatThrownBy(() -> rank.backend().broadcast(data, 0, rank.waiter()))
                .hasMessageContaining("aborted");
            assertInts(rank.ints(Placement.GPU, 2, i -> i), i -> i);
          }
          finished.incrementAndGet();
          rank.waiter().until(() -> finished.get() == size);
        });
  }

  private void onEveryRank(Consumer<Rank> body) {
    Map<Integer, byte[]> boxes = new ConcurrentHashMap<>();
    try (var threads = new Cores(size)) {
      threads.split(
          size,
          1,
          (from, to) -> {
            int number = (int) from;
            var host = new MemoryPool(null, Long.MAX_VALUE, "");
            var gpu =
                new MemoryPool(CudaDevice.open(number, LIBRARIES, TIMEOUT), Long.MAX_VALUE, "");
            Waiter waiter = Waiter.limitedTo(TIMEOUT, deadline -> "Rank " + number + " is stuck");
            var letters = new Letters(number, size, boxes);
            try (var memory = new RankMemory(host, () -> gpu);
                var backend = NcclBackend.connect(letters, memory, LIBRARIES, "lo", waiter)) {
              body.accept(new Rank(number, backend, memory, waiter));
            } finally {
              host.live().forEach(allocation -> allocation.release());
            }
            return true;
          });
    }
  }

  private static void assertInts(Region region, IntUnaryOperator expected) {
    int length = (int) region.length();
    int[] wanted = IntStream.range(0, length).map(expected).toArray();
    assertThat(Arrays.mismatch(Elements.read(region, new int[length]), wanted))
        .as("the first wrong index")
        .isEqualTo(-1);
  }
}
