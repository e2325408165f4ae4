package io.lockstep.core;

/** CUDA reported an error that spoils its context: this process cannot use that GPU again. */
public final class FatalGpuException extends LockstepException {
  private static final long serialVersionUID = 1L;

  /** The message gives CUDA's error. */
  public FatalGpuException(String message) {
    super(message);
  }
}
