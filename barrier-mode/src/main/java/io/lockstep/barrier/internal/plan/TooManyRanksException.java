package io.lockstep.barrier.internal.plan;

import io.lockstep.core.LockstepException;

/** A plan has more ranks than an executor has slots, or than a communicator can hold. */
public final class TooManyRanksException extends LockstepException {
  private static final long serialVersionUID = 1L;

  TooManyRanksException(String message) {
    super(message);
  }
}
