package io.lockstep.internal.sql;

import io.lockstep.core.Buffer;
import io.lockstep.core.Communicator;
import io.lockstep.internal.sql.fold.FoldState;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * For few groups, however wide: the ranks gather the outlines, which gives all of them one list of
 * the groups, and then all-reduce the planes in that order.
 */
final class DenseExchange {
  private DenseExchange() {}

  /** Merges every rank's {@code own} groups into {@code all}, and returns the bytes contributed. */
  static long run(Communicator comm, Groups groups, GroupTable own, GroupTable all) {
    var outlines =
        ByteBuffer.allocate(
            own.all().stream().mapToInt(groups::outlineBytes).reduce(0, Math::addExact));
    own.all().forEach(group -> groups.writeOutline(group, outlines));
    long[] sizes = comm.allGather(new long[] {outlines.capacity()});
    var gathered = ByteBuffer.allocate(Math.toIntExact(Arrays.stream(sizes).sum()));
    comm.allGather(Buffer.wrap(outlines.array()), Buffer.wrap(gathered.array()), sizes);

    List<GroupState> inOrder = new ArrayList<>();
    while (gathered.hasRemaining()) {
      GroupState outline = groups.readOutline(gathered);
      if (all.merge(outline, groups).equals(outline)) {
        inOrder.add(outline);
      }
    }
    long planeBytes = inOrder.stream().mapToLong(GroupState::planeBytes).sum();
    // The planes, laid end to end, and what a folding needs beside them.
    all.lease.take(2 * planeBytes);
    for (int f = 0; f < groups.calls.size() && !inOrder.isEmpty(); f++) {
      List<FoldState> totals = new ArrayList<>();
      List<@Nullable FoldState> parts = new ArrayList<>();
      for (GroupState total : inOrder) {
        GroupState part = own.find(total.key);
        totals.add(total.folds[f]);
        parts.add(part == null ? null : part.folds[f]);
      }
      FoldState.allReduce(comm, totals, parts);
    }
    return outlines.capacity() + planeBytes;
  }
}
