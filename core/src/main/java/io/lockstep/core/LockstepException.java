package io.lockstep.core;

import org.jspecify.annotations.Nullable;

/** An operation failed. The message names the cause and, where there is one, the cure. */
public class LockstepException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** A failure with no underlying exception. */
  public LockstepException(String message) {
    super(message);
  }

  /** A failure that {@code cause} led to. */
  public LockstepException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
