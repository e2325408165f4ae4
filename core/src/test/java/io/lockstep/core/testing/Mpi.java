package io.lockstep.core.testing;

import io.lockstep.core.internal.comm.ThreadWorlds;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.mpi.MpiBackend;
import io.lockstep.core.internal.mpi.MpiInstallation;
import io.lockstep.core.internal.mpi.MpiSettings;

/** Open MPI for tests. */
public final class Mpi {
  private Mpi() {}

  /** Skips the test, or in CI fails it, unless Open MPI and its Java bindings are installed. */
  public static MpiInstallation require() {
    try {
      return MpiInstallation.find(MpiSettings.DEFAULTS);
    } catch (LockstepException e) {
      Requirements.library(false, e.getMessage());
      throw e;
    }
  }

  public static ThreadWorlds.Starter starter(MpiSettings settings) {
    return (rendezvous, roster, postbox, memory, waiter) ->
        MpiBackend.connect(postbox, roster, memory, settings, waiter);
  }
}
