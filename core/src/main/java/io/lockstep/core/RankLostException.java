package io.lockstep.core;

/** A rank, or a process that its backend needs, is gone. */
public final class RankLostException extends LockstepException {
  private static final long serialVersionUID = 1L;

  /** The message names what was lost. */
  public RankLostException(String message) {
    super(message);
  }
}
