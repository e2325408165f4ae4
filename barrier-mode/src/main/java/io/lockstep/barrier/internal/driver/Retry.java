package io.lockstep.barrier.internal.driver;

/** When a job may be run again, on a new communicator. */
public enum Retry {
  /** Only if no rank had begun it: it may have side effects. */
  IF_NOT_STARTED,
  /** Also if a rank was lost while it ran. */
  AFTER_LOSS
}
