package io.lockstep.barrier.internal.dispatch;

import io.lockstep.core.LockstepException;

/** An operation never began, because Spark had no place for its ranks in time. */
public final class SchedulingException extends LockstepException {
  private static final long serialVersionUID = 1L;

  public SchedulingException(String message) {
    super(message);
  }
}
