package io.lockstep.internal.selftest;

import static io.lockstep.core.DataType.FLOAT64;
import static io.lockstep.internal.selftest.CheckContext.sum;
import static io.lockstep.internal.selftest.CheckContext.tabulate;

import io.lockstep.core.Buffer;
import io.lockstep.core.Communicator;
import io.lockstep.core.DataType;
import io.lockstep.core.ReduceOp;
import java.io.Serializable;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** Every collective, on buffers where the backend works, against closed forms. */
final class CollectiveChecks {
  private static final int LENGTH = 1031;

  static final List<Check> ALL =
      List.of(
          check("barrier", CollectiveChecks::barrier),
          check("broadcast", CollectiveChecks::broadcast),
          check("allReduce", CollectiveChecks::allReduce),
          check("reduce", CollectiveChecks::reduce),
          check("reduceScatter", CollectiveChecks::reduceScatter),
          check("scan", CollectiveChecks::scan),
          check("exclusiveScan", CollectiveChecks::exclusiveScan),
          check("allGather", CollectiveChecks::allGather),
          check("gather", CollectiveChecks::gather),
          check("scatter", CollectiveChecks::scatter),
          check("allToAll", CollectiveChecks::allToAll),
          check("send and receive", CollectiveChecks::sendThenReceive),
          check("sendReceive", CollectiveChecks::sendReceive),
          check("broadcastObject", CollectiveChecks::broadcastObject),
          check("allGatherObjects", CollectiveChecks::allGatherObjects),
          check("split", CollectiveChecks::split));

  private interface Body extends Consumer<CollectiveChecks>, Serializable {}

  private final CheckContext on;
  private final Communicator comm;
  private final int rank;
  private final int size;
  private final int root;

  private CollectiveChecks(CheckContext on) {
    this.on = on;
    comm = on.comm;
    rank = comm.rank();
    size = comm.size();
    root = size - 1;
  }

  private static Check check(String name, Body body) {
    return Check.collective(name, on -> body.accept(new CollectiveChecks(on)));
  }

  /** Element i of what a rank sends. No two ranks send the same. */
  private static double sent(int rank, int i) {
    return 1000.0 * i + rank + 1;
  }

  /** It has no result, and fails by its deadline. */
  private void barrier() {
    comm.barrier();
  }

  private void broadcast() {
    Buffer data = own(LENGTH);
    comm.broadcast(data, root);
    expect(data, i -> sent(root, i));
  }

  /** Three ranks contribute, so that the results fit every type however many ranks there are. */
  private void allReduce() {
    for (DataType type : DataType.values()) {
      for (ReduceOp op : List.of(ReduceOp.SUM, ReduceOp.MAX)) {
        Buffer data =
            on.buffer(
                type,
                tabulate(LENGTH, i -> (rank + i) % size < 3 ? i % 7 + (rank + i) % size + 1 : 0));
        comm.allReduce(data, op);
        int n = Math.min(size, 3);
        on.expect(
            "the %s of %s".formatted(op, type),
            CheckContext.read(data),
            i -> op == ReduceOp.MAX ? i % 7 + n : sum(n, k -> i % 7 + k + 1));
      }
    }
    Buffer data = own(LENGTH);
    comm.allReduce(data, ReduceOp.AVERAGE);
    expect(data, i -> sumOfRanks(size, i) / size);
  }

  private void reduce() {
    Buffer total = blank(LENGTH);
    comm.reduce(own(LENGTH), total, ReduceOp.SUM, root);
    expect(total, i -> rank == root ? sumOfRanks(size, i) : 0);
  }

  private void reduceScatter() {
    Buffer part = blank(LENGTH);
    comm.reduceScatter(own(size * LENGTH), part, ReduceOp.SUM);
    expect(part, i -> sumOfRanks(size, rank * LENGTH + i));
  }

  private void scan() {
    Buffer total = blank(LENGTH);
    comm.scan(own(LENGTH), total, ReduceOp.SUM);
    expect(total, i -> sumOfRanks(rank + 1, i));
  }

  private void exclusiveScan() {
    Buffer total = own(LENGTH);
    comm.exclusiveScan(own(LENGTH), total, ReduceOp.SUM);
    expect(total, i -> sumOfRanks(rank, i));
  }

  private void allGather() {
    Buffer all = blank(size * LENGTH);
    comm.allGather(own(LENGTH), all);
    expect(all, i -> sent(i / LENGTH, i % LENGTH));
  }

  private void gather() {
    Buffer all = blank(size * LENGTH);
    comm.gather(own(LENGTH), all, root);
    expect(all, i -> rank == root ? sent(i / LENGTH, i % LENGTH) : 0);
  }

  private void scatter() {
    Buffer part = blank(LENGTH);
    comm.scatter(own(size * LENGTH), part, root);
    expect(part, i -> sent(root, rank * LENGTH + i));
  }

  private void allToAll() {
    Buffer all = blank(size * LENGTH);
    comm.allToAll(own(size * LENGTH), all);
    expect(all, i -> sent(i / LENGTH, rank * LENGTH + i % LENGTH));
  }

  /** The first rank's values pass down the line. */
  private void sendThenReceive() {
    Buffer data = own(LENGTH);
    if (rank > 0) {
      comm.receive(data, rank - 1);
    }
    if (rank < size - 1) {
      comm.send(data, rank + 1);
    }
    expect(data, i -> sent(0, i));
  }

  private void sendReceive() {
    int before = (rank + size - 1) % size;
    Buffer received = blank(LENGTH);
    comm.sendReceive(own(LENGTH), (rank + 1) % size, received, before);
    expect(received, i -> sent(before, i));
  }

  private void broadcastObject() {
    on.expect("the object", comm.<Double>broadcastObject(sent(rank, 1), root), sent(root, 1));
  }

  private void allGatherObjects() {
    List<Double> all = comm.allGatherObjects(sent(rank, 1));
    on.expect("the objects", tabulate(size, all::get), r -> sent(r, 1));
  }

  /** Into the even ranks and the odd ones, each in reverse. */
  private void split() {
    Communicator group = comm.split(rank % 2, -rank);
    int[] members =
        IntStream.iterate(size - 1, r -> r >= 0, r -> r - 1)
            .filter(r -> r % 2 == rank % 2)
            .toArray();
    Buffer all = blank(members.length);
    group.allGather(own(1), all);
    expect(all, i -> sent(members[i], 0));
  }

  private static double sumOfRanks(int ranks, int i) {
    return sum(ranks, r -> sent(r, i));
  }

  private Buffer own(int length) {
    return on.buffer(FLOAT64, tabulate(length, i -> sent(rank, i)));
  }

  private Buffer blank(int length) {
    return on.buffer(FLOAT64, new double[length]);
  }

  private void expect(Buffer actual, IntToDoubleFunction expected) {
    on.expect("the result", CheckContext.read(actual), expected);
  }
}
