package io.lockstep.barrier.internal.executor;

import io.lockstep.core.LockstepException;

/** The GPU that {@code auto} chose does not start, for a reason that looking did not show. */
public final class GpuStartException extends LockstepException {
  private static final long serialVersionUID = 1L;

  GpuStartException(String message, Throwable cause) {
    super(message, cause);
  }
}
