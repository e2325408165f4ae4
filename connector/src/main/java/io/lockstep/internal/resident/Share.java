package io.lockstep.internal.resident;

import io.lockstep.barrier.internal.executor.Holding;
import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.core.internal.vector.Distribution;
import java.util.List;

/** One rank's pieces of some data, in row order, and which rank has which rows. */
public record Share(List<? extends Piece> pieces, Distribution distribution)
    implements Address, Holding {
  public Share(Piece piece, Distribution distribution) {
    this(List.of(piece), distribution);
  }

  public <P extends Piece> List<P> pieces(Class<P> type) {
    return pieces.stream().map(type::cast).toList();
  }

  public Lease lease() {
    return Lease.of(pieces.stream().flatMap(piece -> piece.allocations().stream()).toList());
  }

  /** A share that is in use inside a rank's function is its own address, and never leaves. */
  @Override
  public Share find(Rank rank) {
    return this;
  }

  @Override
  public void close() {
    pieces.forEach(Piece::close);
  }
}
