package io.lockstep.core.internal.util;

import io.lockstep.core.LockstepException;

/** A wait reached its deadline. Code further in may know better what was awaited. */
public final class WaitTimeoutException extends LockstepException {
  private static final long serialVersionUID = 1L;

  WaitTimeoutException(String message) {
    super(message);
  }
}
