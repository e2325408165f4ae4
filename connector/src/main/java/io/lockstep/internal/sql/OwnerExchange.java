package io.lockstep.internal.sql;

import io.lockstep.core.Buffer;
import io.lockstep.core.Communicator;
import io.lockstep.core.ReduceOp;
import io.lockstep.internal.sql.fold.FoldState;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.function.ToIntFunction;

/**
 * For many groups: each goes to the rank that owns its key, by all-to-all. They go in rounds, and a
 * group's memory is free once it is sent.
 */
final class OwnerExchange {
  /** What a rank sends in one round, give or take one group for each peer. */
  private static final int ROUND_BYTES = 1 << 20;

  private final Communicator comm;
  private final Groups groups;
  private final GroupTable table;
  private final List<Queue<GroupState>> waiting = new ArrayList<>();
  private ByteBuffer out = ByteBuffer.allocate(0);
  private ByteBuffer in = ByteBuffer.allocate(0);

  private OwnerExchange(Communicator comm, Groups groups, GroupTable table) {
    this.comm = comm;
    this.groups = groups;
    this.table = table;
  }

  /** Leaves the table with this rank's groups, whole, and returns the bytes sent. */
  static long run(Communicator comm, Groups groups, GroupTable table) {
    var exchange = new OwnerExchange(comm, groups, table);
    exchange.address(groups.ownerAmong(comm.size()));
    long sent = 0;
    while (exchange.anyRankHasMore()) {
      sent += exchange.round();
    }
    return sent;
  }

  private void address(ToIntFunction<GroupState> owners) {
    for (int rank = 0; rank < comm.size(); rank++) waiting.add(new ArrayDeque<>());
    for (var each = table.all().iterator(); each.hasNext(); ) {
      GroupState group = each.next();
      int owner = owners.applyAsInt(group);
      if (owner != comm.rank()) {
        waiting.get(owner).add(group);
        each.remove();
      }
    }
  }

  private boolean anyRankHasMore() {
    int[] more = {waiting.stream().allMatch(Queue::isEmpty) ? 0 : 1};
    comm.allReduce(more, ReduceOp.MAX);
    return more[0] > 0;
  }

  private long round() {
    List<GroupState> leaving = new ArrayList<>();
    long[] sendCounts = new long[comm.size()];
    for (int rank = 0; rank < comm.size(); rank++) {
      while (sendCounts[rank] < ROUND_BYTES / (comm.size() - 1) && !waiting.get(rank).isEmpty()) {
        GroupState group = waiting.get(rank).remove();
        leaving.add(group);
        sendCounts[rank] += groups.outlineBytes(group) + group.planeBytes();
      }
    }
    out = resized(out, sendCounts);
    for (GroupState group : leaving) {
      groups.writeOutline(group, out);
      for (FoldState fold : group.folds) fold.writePlanes(out);
      table.lease.take(-group.heapBytes());
    }

    long[] receiveCounts = new long[comm.size()];
    comm.allToAll(Buffer.wrap(sendCounts), Buffer.wrap(receiveCounts));
    in = resized(in, receiveCounts);
    comm.allToAll(used(out), sendCounts, used(in), receiveCounts);
    while (in.hasRemaining()) {
      GroupState group = groups.readOutline(in);
      for (FoldState fold : group.folds) fold.readPlanes(in);
      table.merge(group, groups);
    }
    return out.limit();
  }

  /** The same buffer if it is large enough, cleared and limited to the sum of the counts. */
  private ByteBuffer resized(ByteBuffer buffer, long[] counts) {
    long bytes = Arrays.stream(counts).sum();
    if (bytes <= buffer.capacity()) {
      return buffer.clear().limit((int) bytes);
    }
    table.lease.take(bytes - buffer.capacity());
    return ByteBuffer.allocate(Math.toIntExact(bytes)).order(ByteOrder.LITTLE_ENDIAN);
  }

  private static Buffer used(ByteBuffer buffer) {
    return Buffer.wrap(buffer.array()).slice(buffer.arrayOffset(), buffer.limit());
  }
}
