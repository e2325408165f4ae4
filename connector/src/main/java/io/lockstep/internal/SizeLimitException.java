package io.lockstep.internal;

import io.lockstep.core.LockstepException;

/** Sound input is above one of Lockstep's own limits, which plain Spark need not share. */
public final class SizeLimitException extends LockstepException {
  private static final long serialVersionUID = 1L;

  public SizeLimitException(String message) {
    super(message);
  }
}
