package io.lockstep.core;

/** A rank's call was cut short because another rank failed, or the job was cancelled. */
public final class CommunicatorAbortedException extends LockstepException {
  private static final long serialVersionUID = 1L;

  /** The message gives the reason for the abort. */
  public CommunicatorAbortedException(String message) {
    super(message);
  }
}
