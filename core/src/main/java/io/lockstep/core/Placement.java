package io.lockstep.core;

/** Where memory lives. */
public enum Placement {
  /** In the executor's own memory. */
  HOST,
  /** On the rank's GPU. */
  GPU
}
