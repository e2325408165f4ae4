package io.lockstep.internal.ml;

/** Bad input that all ranks have agreed on, so that they stop together and stay connected. */
final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1L;

  Refusal(String message) {
    super(message, null, false, false);
  }
}
