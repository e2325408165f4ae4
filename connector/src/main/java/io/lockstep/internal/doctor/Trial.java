package io.lockstep.internal.doctor;

import io.lockstep.barrier.internal.driver.Cluster;
import io.lockstep.barrier.internal.driver.Retry;
import io.lockstep.barrier.internal.settings.BackendChoice;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.Buffer;
import io.lockstep.core.Communicator;
import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.comm.BareCalls;
import io.lockstep.core.internal.mpi.MpiBackend;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A real all-reduce on one backend.
 *
 * @param threadLevel the one that MPI provided, on that backend
 * @param problem null if every rank got the right sums
 */
record Trial(
    BackendChoice backend, int ranks, @Nullable String threadLevel, @Nullable String problem)
    implements Serializable {
  private static final int LENGTH = 1 << 16;

  static Trial run(Cluster cluster, Settings settings, BackendChoice backend) {
    try {
      List<Trial> all =
          cluster.run(
              settings.with(Settings.BACKEND, backend.toString()),
              "doctor: all-reduce on " + backend,
              Retry.AFTER_LOSS,
              layout -> (rank, comm) -> onRank(backend, comm));
      return all.stream().filter(trial -> trial.problem() != null).findFirst().orElse(all.get(0));
    } catch (LockstepException e) {
      if (Thread.currentThread().isInterrupted()) {
        throw e;
      }
      return new Trial(
          backend, 0, null, "An all-reduce on %s failed. %s".formatted(backend, e.getMessage()));
    }
  }

  private static Trial onRank(BackendChoice backend, Communicator comm) {
    int size = comm.size();
    try (Buffer data = comm.allocate("the doctor's test", DataType.FLOAT64, LENGTH)) {
      data.fill(comm.rank() + 1);
      comm.allReduce(data, ReduceOp.SUM);
      // NCCL's own maximum is not used for floats, so on a GPU this compiles and runs a kernel too.
      comm.allReduce(data, ReduceOp.MAX);
      double[] sums = new double[LENGTH];
      data.read(0, sums);
      long wrong = Arrays.stream(sums).filter(sum -> sum != size * (size + 1) / 2.0).count();
      String threadLevel =
          backend == BackendChoice.MPI
              ? BareCalls.run(comm, wire -> ((MpiBackend) wire.backend()).threadLevel())
              : null;
      return new Trial(
          backend,
          size,
          threadLevel,
          wrong == 0
              ? null
              : "An all-reduce on %s gave rank %d %d wrong sums. Use another backend, and test the hardware and the library."
                  .formatted(backend, comm.rank(), wrong));
    }
  }
}
