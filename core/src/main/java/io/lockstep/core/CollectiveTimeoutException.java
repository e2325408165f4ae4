package io.lockstep.core;

/** A collective did not finish within its timeout. */
public final class CollectiveTimeoutException extends LockstepException {
  private static final long serialVersionUID = 1L;

  /** The message names the ranks that were waited for. */
  public CollectiveTimeoutException(String message) {
    super(message);
  }
}
