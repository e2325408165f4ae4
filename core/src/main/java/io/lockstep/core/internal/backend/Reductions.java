package io.lockstep.core.internal.backend;

import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.Region;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * The collectives that compute: the backend's own where it has one, and otherwise composed. Short
 * messages go directly between all ranks, in one step. Long ones go in pieces round a ring or along
 * a chain, so that each link carries as few bytes as possible.
 */
public final class Reductions {
  private final Wire wire;
  private final Workspace workspace;
  private final int rank;
  private final int size;
  private final ReduceOp op;
  private final boolean average;

  public Reductions(Wire wire, ReduceOp op) {
    this.wire = wire;
    this.workspace = wire.workspace();
    this.rank = wire.rank();
    this.size = wire.size();
    this.average = op == ReduceOp.AVERAGE;
    this.op = average ? ReduceOp.SUM : op;
  }

  public void allReduce(Region send, Region receive) {
    if (send.isEmpty()) {
      return;
    }
    if (!wire.backend().allReduce(send, receive, op, wire.waiter())) {
      if (size == 1) {
        send.copyTo(receive);
      } else if (wire.isShort(send)) {
        foldDirectly(send, peer -> true, size, receive);
        if (send.type().isFloatingPoint() && send.device() == null) {
          // Each rank computed for itself, and which NaN an operation returns is up to its JIT.
          workspace.arithmetic().divide(receive, 1);
        }
      } else {
        long round = Workspace.pieceLength(send) * size;
        for (long at = 0; at < send.length(); at += round) {
          allReduceRound(send.piece(at, round), receive.piece(at, round));
        }
      }
    }
    finish(receive);
  }

  /** {@code receive} is null except on the root. */
  public void reduce(Region send, @Nullable Region receive, int root) {
    if (send.isEmpty()) {
      return;
    }
    if (!wire.backend().reduce(send, receive, op, root, wire.waiter())) {
      if (wire.isShort(send)) {
        foldDirectly(send, peer -> peer == root, receive == null ? 0 : size, receive);
      } else {
        reduceAlongChain(send, receive, root);
      }
    }
    if (receive != null) {
      finish(receive);
    }
  }

  public void reduceScatter(Region send, Region receive) {
    if (send.isEmpty()) {
      return;
    }
    if (!wire.backend().reduceScatter(send, receive, op, wire.waiter())) {
      long part = receive.length();
      long piece = Workspace.pieceLength(send);
      for (long at = 0; at < part; at += piece) {
        long offset = at;
        reduceRoundRing(
            owner -> send.slice(owner * part, part).piece(offset, piece), receive.piece(at, piece));
      }
    }
    finish(receive);
  }

  public void scan(Region send, Region receive) {
    scan(send, receive, rank + 1);
  }

  public void exclusiveScan(Region send, Region receive) {
    scan(send, receive, rank);
    if (rank == 0) {
      receive.fill(Elements.identity(receive.type(), op));
    }
  }

  /** Gives this rank the reduction over the first {@code ranks} ranks: all before it, or it too. */
  private void scan(Region send, Region receive, int ranks) {
    if (wire.isShort(send)) {
      foldDirectly(send, peer -> peer > rank, ranks, ranks == 0 ? null : receive);
      return;
    }
    long piece = Workspace.pieceLength(send);
    for (long at = 0; at < send.length(); at += piece) {
      Region own = send.piece(at, piece);
      Region before = workspace.twin(0, own);
      Region through = own;
      if (rank > 0) {
        wire.shift(null, rank, before, rank - 1);
        through = workspace.twin(1, own);
        workspace.arithmetic().combine(through, before, own, op);
      }
      wire.shift(rank < size - 1 ? through : null, rank + 1, null, rank);
      if (ranks > 0) {
        (ranks > rank ? through : before).copyTo(receive.piece(at, piece));
      }
    }
  }

  /** Sends to the ranks that want it, and folds the first {@code ranks} ranks' data in order. */
  private void foldDirectly(Region send, IntPredicate wants, int ranks, @Nullable Region result) {
    Region all = workspace.piece(0, send);
    IntFunction<Region> from =
        peer -> peer == rank ? send : all.slice(peer * send.length(), send.length());
    wire.withAll(
        peer -> wants.test(peer) ? send : null, peer -> peer < ranks ? from.apply(peer) : null);
    if (result != null) {
      Region folded = from.apply(0);
      for (int peer = 1; peer < ranks; peer++) {
        Region target = peer == ranks - 1 ? result : workspace.twin(1, send);
        workspace.arithmetic().combine(target, folded, from.apply(peer), op);
        folded = target;
      }
      folded.copyTo(result);
    }
  }

  /** Each rank reduces one part, and the parts then travel on round the ring. */
  private void allReduceRound(Region send, Region receive) {
    long part = (send.length() + size - 1) / size;
    IntFunction<Region> result = owner -> receive.piece(owner * part, part);
    reduceRoundRing(owner -> send.piece(owner * part, part), result.apply(rank));
    for (int step = 0; step < size - 1; step++) {
      wire.shift(
          result.apply(wire.ring(-step)),
          wire.ring(1),
          result.apply(wire.ring(-step - 1)),
          wire.ring(-1));
    }
  }

  /** Each part starts just after its owner, and gathers every rank's share on its way there. */
  private void reduceRoundRing(IntFunction<Region> partOf, Region result) {
    Region partial = partOf.apply(wire.ring(-1));
    for (int step = 2; step <= size; step++) {
      Region own = partOf.apply(wire.ring(-step));
      Region incoming = workspace.twin(0, own);
      wire.shift(partial, wire.ring(1), incoming, wire.ring(-1));
      partial = step == size ? result : workspace.twin(1, own);
      workspace.arithmetic().combine(partial, incoming, own, op);
    }
    partial.copyTo(result);
  }

  /** Pieces flow from the rank after the root round to the root, all ranks working at once. */
  private void reduceAlongChain(Region send, @Nullable Region receive, int root) {
    long piece = Workspace.pieceLength(send);
    for (long at = 0; at < send.length(); at += piece) {
      Region partial = send.piece(at, piece);
      if (wire.ring(-1) != root) {
        Region incoming = workspace.twin(0, partial);
        wire.shift(null, rank, incoming, wire.ring(-1));
        Region target = receive == null ? incoming : receive.piece(at, piece);
        workspace.arithmetic().combine(target, incoming, partial, op);
        partial = target;
      }
      if (receive == null) {
        wire.shift(partial, wire.ring(1), null, rank);
      } else {
        partial.copyTo(receive.piece(at, piece));
      }
    }
  }

  private void finish(Region result) {
    if (average) {
      workspace.arithmetic().divide(result, size);
    }
  }
}
