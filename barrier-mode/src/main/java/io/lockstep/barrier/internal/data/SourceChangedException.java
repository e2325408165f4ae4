package io.lockstep.barrier.internal.data;

import io.lockstep.core.LockstepException;

/** A partition that was read again did not have the rows that it had before, in their order. */
public final class SourceChangedException extends LockstepException {
  private static final long serialVersionUID = 1L;

  SourceChangedException(String message) {
    super(message);
  }
}
