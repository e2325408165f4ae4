package io.lockstep.internal.ml;

/** A parameter has a value that MLlib can train with, and the ranks cannot. */
final class UnsupportedParamException extends IllegalArgumentException {
  private static final long serialVersionUID = 1L;

  UnsupportedParamException(String message) {
    super(message);
  }
}
