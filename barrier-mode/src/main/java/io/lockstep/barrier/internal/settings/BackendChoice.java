package io.lockstep.barrier.internal.settings;

import java.util.Locale;

/** The values of {@code spark.lockstep.backend}. */
public enum BackendChoice {
  AUTO,
  NCCL,
  MPI,
  EMBEDDED;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
