package io.lockstep.barrier.internal.executor;

import io.lockstep.core.LockstepException;
import org.jspecify.annotations.Nullable;

/**
 * The communicator was found broken before the rank's work began, so any job may be tried again.
 */
public final class NotStartedException extends LockstepException {
  private static final long serialVersionUID = 1L;

  public NotStartedException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
