package io.lockstep.core.internal.backend;

import io.lockstep.core.Placement;
import io.lockstep.core.internal.memory.Arithmetic;
import io.lockstep.core.internal.memory.RankMemory;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.memory.Scratch;

/** All the extra memory of a rank's composed collectives: two pieces, wherever the data is. */
public final class Workspace implements AutoCloseable {
  /** A piece on the host stays in the second-level cache between arriving and being combined. */
  static final long HOST_PIECE_BYTES = 256 << 10;

  /** A piece on a GPU must be long enough to hide a launch and a wait. */
  private static final long GPU_PIECE_BYTES = Backend.CUT_BYTES;

  private final Arithmetic arithmetic = new Arithmetic();
  private final Scratch host;
  private final Scratch gpu;
  private final Scratch hostCut;

  public Workspace(RankMemory memory) {
    host = new Scratch(memory, Placement.HOST, "collective scratch", 2 * HOST_PIECE_BYTES);
    gpu = new Scratch(memory, Placement.GPU, "collective scratch", 2 * GPU_PIECE_BYTES);
    hostCut = new Scratch(memory, Placement.HOST, "in-place scratch", Backend.CUT_BYTES);
  }

  Arithmetic arithmetic() {
    return arithmetic;
  }

  /** How many of this region's elements make a piece. */
  static long pieceLength(Region data) {
    return (data.device() == null ? HOST_PIECE_BYTES : GPU_PIECE_BYTES) / data.type().bytes();
  }

  /** Piece 0 or 1, whole, of the type and placement of {@code like}. */
  Region piece(int index, Region like) {
    long length = pieceLength(like);
    return (like.device() == null ? host : gpu).get().as(like.type()).slice(index * length, length);
  }

  /** Piece 0 or 1, cut to the length of {@code like}. */
  Region twin(int index, Region like) {
    return piece(index, like).slice(0, like.length());
  }

  /** Room for a region of up to {@link Backend#CUT_BYTES}. */
  Region cut(Region like) {
    return like.length() <= pieceLength(like)
        ? twin(0, like)
        : hostCut.get().as(like.type()).slice(0, like.length());
  }

  @Override
  public void close() {
    hostCut.close();
    host.close();
    gpu.close();
  }
}
