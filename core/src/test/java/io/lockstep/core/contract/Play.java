package io.lockstep.core.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.AsyncCollectives;
import io.lockstep.core.Buffer;
import io.lockstep.core.Communicator;
import io.lockstep.core.ReduceOp;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Plays a scenario on one rank, and compares it with the model. Every buffer is a slice between
 * guard elements, and starts poisoned. Odd seeds use the asynchronous form.
 */
final class Play {
  private static final int GUARD = 3;

  private final Communicator comm;
  private final AsyncCollectives async;
  private final Scenario scenario;
  private final Model model;
  private final List<Buffer> allocated = new ArrayList<>();
  private final int rank;
  private final int size;
  private final int length;
  private final int root;
  private final ReduceOp op;
  private final boolean inPlace;

  private Play(Communicator comm, Scenario scenario) {
    this.comm = comm;
    this.async = comm.async();
    this.scenario = scenario;
    model = new Model(scenario.type());
    rank = comm.rank();
    size = comm.size();
    length = scenario.length();
    root = Math.floorMod(scenario.seed() >> 1, size);
    op = scenario.op();
    inPlace = scenario.form() == Scenario.Form.IN_PLACE;
  }

  static void on(Communicator comm, Scenario scenario) throws Exception {
    new Play(comm, scenario).play();
  }

  private void play() throws Exception {
    switch (scenario.collective()) {
      case BROADCAST -> broadcast();
      case ALL_REDUCE, REDUCE, SCAN, EXCLUSIVE_SCAN -> reduce();
      case REDUCE_SCATTER -> reduceScatter();
      case ALL_GATHER, ALL_GATHER_VARYING, GATHER, GATHER_VARYING -> gather();
      case SCATTER, SCATTER_VARYING -> scatter();
      case ALL_TO_ALL, ALL_TO_ALL_VARYING -> allToAll();
      case SEND_AND_RECEIVE -> sendToRoot();
      case SEND_RECEIVE -> shift();
    }
    for (Buffer whole : allocated) {
      expect(whole.slice(0, GUARD), model.poison(GUARD));
      expect(whole.slice(whole.length() - GUARD, GUARD), model.poison(GUARD));
      whole.close();
    }
  }

  private void broadcast() throws Exception {
    Buffer data = rank == root ? holding(input(root, length)) : poisoned(length);
    call(() -> comm.broadcast(data, root), () -> async.broadcast(data, root));
    expect(data, input(root, length));
  }

  private void reduce() throws Exception {
    Buffer send = holding(input(rank, length));
    Buffer receive = inPlace ? send : poisoned(length);
    int ranks = size;
    switch (scenario.collective()) {
      case ALL_REDUCE ->
          call(() -> comm.allReduce(send, receive, op), () -> async.allReduce(send, receive, op));
      case REDUCE ->
          call(
              () -> comm.reduce(send, receive, op, root),
              () -> async.reduce(send, receive, op, root));
      case SCAN -> {
        call(() -> comm.scan(send, receive, op), () -> async.scan(send, receive, op));
        ranks = rank + 1;
      }
      default -> {
        call(
            () -> comm.exclusiveScan(send, receive, op),
            () -> async.exclusiveScan(send, receive, op));
        ranks = rank;
      }
    }
    if (scenario.collective() == Scenario.Collective.REDUCE && rank != root) {
      expect(receive, inPlace ? input(rank, length) : model.poison(length));
    } else {
      expectReduced(receive, IntStream.range(0, ranks).mapToObj(r -> input(r, length)).toList());
    }
    if (!inPlace) {
      expect(send, input(rank, length));
    }
  }

  private void reduceScatter() throws Exception {
    Buffer send = holding(joined(to -> message(rank, to, length)));
    Buffer receive = inPlace ? send.slice((long) rank * length, length) : poisoned(length);
    call(() -> comm.reduceScatter(send, receive, op), () -> async.reduceScatter(send, receive, op));
    expectReduced(
        receive, IntStream.range(0, size).mapToObj(from -> message(from, rank, length)).toList());
  }

  private void gather() throws Exception {
    long[] counts = counts(0);
    long[] all = joined(r -> input(r, (int) counts[r]));
    boolean toAll = scenario.collective().name().startsWith("ALL");
    Buffer whole = poisoned(all.length);
    Buffer send = inPlace ? ownPart(whole, counts) : poisoned((int) counts[rank]);
    model.write(input(rank, (int) counts[rank]), send);
    Buffer receive = toAll || rank == root ? whole : null;
    long[] known = receive == null ? null : counts;
    switch (scenario.collective()) {
      case ALL_GATHER ->
          call(() -> comm.allGather(send, receive), () -> async.allGather(send, receive));
      case ALL_GATHER_VARYING ->
          call(
              () -> comm.allGather(send, receive, counts),
              () -> async.allGather(send, receive, counts));
      case GATHER ->
          call(() -> comm.gather(send, receive, root), () -> async.gather(send, receive, root));
      default ->
          call(
              () -> comm.gather(send, receive, known, root),
              () -> async.gather(send, receive, known, root));
    }
    expect(send, input(rank, (int) counts[rank]));
    if (receive != null) {
      expect(receive, all);
    }
  }

  private void scatter() throws Exception {
    long[] counts = counts(0);
    Buffer send = rank == root ? holding(joined(r -> input(r, (int) counts[r]))) : null;
    Buffer receive = inPlace && send != null ? ownPart(send, counts) : poisoned((int) counts[rank]);
    long[] known = send == null ? null : counts;
    if (varies()) {
      call(
          () -> comm.scatter(send, known, receive, root),
          () -> async.scatter(send, known, receive, root));
    } else {
      call(() -> comm.scatter(send, receive, root), () -> async.scatter(send, receive, root));
    }
    expect(receive, input(rank, (int) counts[rank]));
  }

  private void allToAll() throws Exception {
    long[] out = IntStream.range(0, size).mapToLong(to -> traded(rank, to)).toArray();
    long[] in = IntStream.range(0, size).mapToLong(from -> traded(from, rank)).toArray();
    long[] expected = joined(from -> message(from, rank, (int) in[from]));
    Buffer send = holding(joined(to -> message(rank, to, (int) out[to])));
    Buffer receive = inPlace ? send : poisoned(expected.length);
    if (varies()) {
      call(
          () -> comm.allToAll(send, out, receive, in),
          () -> async.allToAll(send, out, receive, in));
    } else {
      call(() -> comm.allToAll(send, receive), () -> async.allToAll(send, receive));
    }
    expect(receive, expected);
  }

  private void sendToRoot() throws Exception {
    if (rank != root) {
      Buffer data = holding(input(rank, length));
      call(() -> comm.send(data, root), () -> async.send(data, root));
      return;
    }
    for (int source : IntStream.range(0, size).filter(r -> r != root).toArray()) {
      Buffer data = poisoned(length);
      call(() -> comm.receive(data, source), () -> async.receive(data, source));
      expect(data, input(source, length));
    }
  }

  /** Only the even ranks work in place: the two forms must fit together. */
  private void shift() throws Exception {
    int to = (rank + root) % size;
    int from = Math.floorMod(rank - root, size);
    Buffer send = holding(input(rank, length));
    Buffer receive = inPlace && rank % 2 == 0 ? send : poisoned(length);
    call(
        () -> comm.sendReceive(send, to, receive, from),
        () -> async.sendReceive(send, to, receive, from));
    expect(receive, input(from, length));
  }

  private void call(Runnable blocking, Supplier<CompletableFuture<Void>> future) throws Exception {
    if ((scenario.seed() & 1) == 0) {
      blocking.run();
    } else {
      future.get().get(2, TimeUnit.MINUTES);
    }
  }

  private boolean varies() {
    return scenario.collective().name().endsWith("VARYING");
  }

  /** Where sizes vary, a quarter of them are zero. */
  private long[] counts(int row) {
    var random = new SplittableRandom(scenario.seed() + row);
    return IntStream.range(0, size)
        .mapToLong(
            r -> !varies() ? length : random.nextInt(4) == 0 ? 0 : random.nextInt(length + 1))
        .toArray();
  }

  private long traded(int from, int to) {
    return inPlace ? counts(Math.min(from, to))[Math.max(from, to)] : counts(from)[to];
  }

  private long[] input(int owner, int count) {
    return message(owner, -1, count);
  }

  private long[] message(int from, int to, int count) {
    return model.random(scenario.seed() * 1009 + from * 31L + to, count);
  }

  private long[] joined(IntFunction<long[]> part) {
    return IntStream.range(0, size).mapToObj(part).flatMapToLong(Arrays::stream).toArray();
  }

  private Buffer ownPart(Buffer whole, long[] counts) {
    return whole.slice(Arrays.stream(counts, 0, rank).sum(), counts[rank]);
  }

  private Buffer poisoned(int count) {
    Buffer whole = comm.allocate("play", scenario.type(), count + 2L * GUARD, scenario.placement());
    allocated.add(whole);
    model.write(model.poison(count + 2 * GUARD), whole);
    return whole.slice(GUARD, count);
  }

  private Buffer holding(long[] values) {
    Buffer buffer = poisoned(values.length);
    model.write(values, buffer);
    return buffer;
  }

  private void expectReduced(Buffer buffer, List<long[]> inputs) {
    long[] expected = model.reduce(inputs, op, length);
    if (op != ReduceOp.AVERAGE) {
      expect(buffer, expected);
      return;
    }
    long[] actual = model.read(buffer);
    assertThat(
            IntStream.range(0, length)
                .filter(i -> !model.isAverage(actual[i], expected[i], size))
                .findFirst())
        .as("first wrong index on rank %d of %d in %s", rank, size, scenario)
        .isEmpty();
  }

  private void expect(Buffer buffer, long[] expected) {
    assertThat(Arrays.mismatch(model.read(buffer), expected))
        .as("first wrong index on rank %d of %d in %s", rank, size, scenario)
        .isEqualTo(-1);
  }
}
