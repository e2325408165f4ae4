package io.lockstep.core;

/** The ranks made calls that do not fit together. No result of those calls was released. */
public final class CollectiveMismatchException extends LockstepException {
  private static final long serialVersionUID = 1L;

  /** The message shows each rank's call. */
  public CollectiveMismatchException(String message) {
    super(message);
  }
}
