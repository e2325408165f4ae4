package io.lockstep.internal.vector;

import io.lockstep.core.LockstepException;
import java.io.Serializable;

/** A stored vector as it was when an expression took it as an operand. */
record Input(Stored stored, long version) implements Serializable {
  void checkUnchanged() {
    if (stored.version() != version) {
      throw new LockstepException(
          ("Cannot compute this result: %s was changed in place after it became an operand. Build the expression again, or"
                  + " call materialize before the change. A result that was lost with an executor must be made again.")
              .formatted(stored));
    }
  }
}
