package io.lockstep.core.internal.backend;

import io.lockstep.core.internal.memory.Region;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The collectives that only move data: the backend's own where it has one, and otherwise composed.
 * A list of parts holds one region per rank.
 */
public final class Movements {
  private final Wire wire;
  private final int rank;

  public Movements(Wire wire) {
    this.wire = wire;
    this.rank = wire.rank();
  }

  public void broadcast(Region data, int root) {
    if (data.isEmpty() || wire.backend().broadcast(data, root, wire.waiter())) {
      return;
    }
    if (wire.isShort(data) || wire.size() <= 2) {
      wire.withAll(peer -> rank == root ? data : null, peer -> peer == root ? data : null);
      return;
    }
    // A chain from the root, in which each rank passes on one piece while it takes the next.
    long piece = Workspace.pieceLength(data);
    for (long at = 0; at < data.length() + piece; at += piece) {
      wire.shift(
          at == 0 || wire.ring(1) == root ? null : data.piece(at - piece, piece),
          wire.ring(1),
          rank == root ? null : data.piece(at, piece),
          wire.ring(-1));
    }
  }

  /** An all-gather of equal parts. */
  public void allGather(Region send, Region receive, List<Region> parts) {
    if (!send.isEmpty() && !wire.backend().allGather(send, receive, wire.waiter())) {
      allGather(send, parts);
    }
  }

  public void allGather(Region send, List<Region> parts) {
    wire.withAll(peer -> send, parts::get);
    send.copyTo(parts.get(rank));
  }

  /** {@code parts} is null except on the root. */
  public void gather(Region send, @Nullable List<Region> parts, int root) {
    if (parts == null) {
      wire.shift(send, root, null, root);
    } else {
      wire.withAll(peer -> null, parts::get);
      send.copyTo(parts.get(rank));
    }
  }

  /** {@code parts} is null except on the root. */
  public void scatter(@Nullable List<Region> parts, Region receive, int root) {
    if (parts == null) {
      wire.shift(null, root, receive, root);
    } else {
      wire.withAll(parts::get, peer -> null);
      parts.get(rank).copyTo(receive);
    }
  }

  public void allToAll(List<Region> sendParts, List<Region> receiveParts) {
    wire.withAll(sendParts::get, receiveParts::get);
    sendParts.get(rank).copyTo(receiveParts.get(rank));
  }

  /** In each step the ranks pair off, and swap their parts. */
  public void allToAllInPlace(List<Region> parts) {
    for (int step = 0; step < wire.size(); step++) {
      int peer = Math.floorMod(step - rank, wire.size());
      sendReceive(parts.get(peer), peer, parts.get(peer), peer);
    }
  }

  /** Either region may be null, or both the same. */
  public void sendReceive(
      @Nullable Region send, int destination, @Nullable Region receive, int source) {
    if (send != null && receive != null && destination == rank) {
      send.copyTo(receive);
    } else if (send != null && send.equals(receive)) {
      replace(send, destination, source);
    } else {
      wire.shift(send, destination, receive, source);
    }
  }

  private void replace(Region data, int destination, int source) {
    long piece = Backend.CUT_BYTES / data.type().bytes();
    for (long at = 0; at < data.length(); at += piece) {
      Region outgoing = data.piece(at, piece);
      Region incoming = wire.workspace().cut(outgoing);
      wire.shift(outgoing, destination, incoming, source);
      incoming.copyTo(outgoing);
    }
  }
}
