package io.lockstep.internal.vector;

import io.lockstep.barrier.internal.executor.Holding;
import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.barrier.internal.executor.Shelf;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.vector.Block;
import java.io.Serializable;

/** Where a rank finds its block of a stored vector. */
sealed interface Address extends Serializable {
  Held find(Rank rank);

  /** A block that the driver owns. */
  record OnShelf(long owner, long version, String name) implements Address {
    Shelf.Key key() {
      return new Shelf.Key(owner, 0, 0);
    }

    @Override
    public Held find(Rank rank) {
      Held held =
          rank.shelf()
              .find(key(), Held.class)
              .orElseThrow(
                  () ->
                      new LockstepException(
                          "Cannot use %s: it was closed while this operation was starting."
                              .formatted(name)));
      if (held.version > version) {
        throw new LockstepException(
            "Cannot use %s: it was changed in place by an operation that failed or is still running. Make it again."
                .formatted(name));
      }
      return held;
    }
  }

  /** A block in use inside a rank's function, which it never leaves. */
  final class Held implements Address, Holding {
    private static final long serialVersionUID = 1L;

    final Block block;

    /** Ahead of the driver's count if a change in place did not end well. */
    volatile long version;

    Held(Block block) {
      this.block = block;
    }

    @Override
    public Held find(Rank rank) {
      return this;
    }

    @Override
    public void close() {
      block.close();
    }
  }
}
