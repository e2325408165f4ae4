package io.lockstep.internal.resident;

import io.lockstep.barrier.internal.data.Account;
import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.vector.Distribution;
import java.io.Serializable;
import java.util.List;

/** Where a rank finds its share of some data. */
public sealed interface Address extends Serializable permits Share, Address.Stored {
  Share find(Rank rank);

  /** Of data that the driver owns. */
  record Stored(Account<?> account, Distribution distribution, long version, String name)
      implements Address {
    @Override
    public Share find(Rank rank) {
      List<Piece> pieces = List.copyOf(account.heldBy(rank, Piece.class).values());
      if (pieces.stream().anyMatch(piece -> piece.version > version)) {
        throw new LockstepException(
            "Cannot use %s: it was changed in place by an operation that failed or is still running. Make it again."
                .formatted(name));
      }
      return new Share(pieces, distribution);
    }

    /** Spoils this rank's pieces, until the driver has counted their change in place too. */
    void markChanged(Share share) {
      share.pieces().forEach(piece -> piece.version = version + 1);
    }
  }
}
