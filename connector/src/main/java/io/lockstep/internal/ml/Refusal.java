package io.lockstep.internal.ml;

import io.lockstep.core.LockstepException;
import io.lockstep.internal.SizeLimitException;

/** Input that all ranks have agreed to refuse, so that they stop together and stay connected. */
final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final boolean tooLarge;

  /** Of bad input. */
  Refusal(String message) {
    this(message, false);
  }

  private Refusal(String message, boolean tooLarge) {
    super(message, null, false, false);
    this.tooLarge = tooLarge;
  }

  /** Of input that is sound, and which MLlib may be able to fit. */
  static Refusal tooLarge(String message) {
    return new Refusal(message, true);
  }

  /** What the driver throws. */
  LockstepException toException() {
    String message = String.valueOf(getMessage());
    return tooLarge ? new SizeLimitException(message) : new LockstepException(message);
  }
}
