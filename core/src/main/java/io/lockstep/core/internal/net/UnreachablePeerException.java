package io.lockstep.core.internal.net;

import io.lockstep.core.LockstepException;

/** A peer could not be dialled: it has died, or its address is wrong. Only the driver knows. */
public final class UnreachablePeerException extends LockstepException {
  private static final long serialVersionUID = 1L;

  UnreachablePeerException(String message, Throwable cause) {
    super(message, cause);
  }
}
