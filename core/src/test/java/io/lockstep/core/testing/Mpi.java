package io.lockstep.core.testing;

import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.comm.ThreadWorlds;
import io.lockstep.core.internal.mpi.MpiBackend;
import io.lockstep.core.internal.mpi.MpiInstallation;
import io.lockstep.core.internal.mpi.MpiSettings;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Open MPI for tests. */
public final class Mpi {
  private static final MpiSettings DEFAULTS = new MpiSettings(null, null, null);

  private Mpi() {}

  /** Skips the test, or in CI fails it, unless Open MPI and its Java bindings are installed. */
  public static MpiInstallation require() {
    try {
      return MpiInstallation.find(DEFAULTS);
    } catch (LockstepException e) {
      Requirements.library(false, e.getMessage());
      throw e;
    }
  }

  /** The output of a program that has succeeded under a real mpirun. */
  public static String run(int ranks, Class<?> main, Path folder) throws Exception {
    MpiInstallation mpi = require();
    List<String> command = new ArrayList<>(List.of(mpi.mpirun().toString(), "-np", "" + ranks));
    command.addAll(
        List.of(
            ("--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader"
                    + " --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 env")
                .split(" ")));
    List<String> java = Child.java(main, mpi.jar());
    java.add(1, "-Djava.library.path=" + mpi.library().getParent());
    command.addAll(java);
    try (var child = new Child(command, folder)) {
      return child.awaitSuccess(Duration.ofMinutes(2));
    }
  }

  public static ThreadWorlds.Starter starter() {
    return starter(DEFAULTS);
  }

  public static ThreadWorlds.Starter starter(MpiSettings settings) {
    return (rendezvous, roster, bootstrap, memory, waiter) ->
        MpiBackend.connect(bootstrap, roster, memory, settings, waiter);
  }
}
