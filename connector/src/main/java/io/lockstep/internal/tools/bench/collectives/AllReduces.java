package io.lockstep.internal.tools.bench.collectives;

import io.lockstep.core.Buffer;
import io.lockstep.core.Communicator;
import io.lockstep.core.DataType;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.backend.Reductions;
import io.lockstep.core.internal.comm.BareCalls;
import io.lockstep.core.internal.memory.ManagedBuffer;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.mpi.MpiInstallation;
import io.lockstep.core.internal.nccl.NcclBackend;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntToLongFunction;

/** What the ranks do in a case: sum floats in place, in turn with a baseline. */
public final class AllReduces {
  /** Short calls for each batch, so that the JIT has finished before the long ones are timed. */
  private static final int WARM_UP_CALLS = 500;

  private AllReduces() {}

  public static Samples besideMpirun(
      Communicator comm, long bytes, int batches, MpiInstallation mpi, PlainMpi.Transport transport)
      throws IOException {
    try (var plain = new PlainMpi(comm, mpi, transport, bytes)) {
      Samples samples = beside(comm, bytes, batches, data -> plain.ways());
      samples.addWrong(plain.wrong());
      return samples;
    }
  }

  public static Samples besideSocket(Communicator comm, long bytes, int batches)
      throws IOException {
    try (var socket = new BareSocket(comm, (int) bytes)) {
      return beside(comm, bytes, batches, data -> socket.ways());
    }
  }

  /** The baseline checks no arguments, looks up no call site, and exchanges no signatures. */
  public static Samples besideUnchecked(Communicator comm, long bytes, int batches) {
    return beside(
        comm,
        bytes,
        batches,
        data ->
            Map.of(
                "the same with no checks",
                calls ->
                    BareCalls.run(
                        comm,
                        wire ->
                            Batches.of(
                                    () -> new Reductions(wire, ReduceOp.SUM).allReduce(data, data))
                                .applyAsLong(calls))));
  }

  public static Samples besideNccl(Communicator comm, long bytes, int batches) {
    return beside(
        comm,
        bytes,
        batches,
        data ->
            Map.of(
                "ncclAllReduce and a busy wait",
                calls ->
                    BareCalls.run(
                        comm,
                        wire ->
                            ((NcclBackend) wire.backend())
                                .timeBareAllReduce(data, calls, wire.waiter())
                                .toNanos())));
  }

  private static Samples beside(
      Communicator comm,
      long bytes,
      int batches,
      Function<Region, Map<String, IntToLongFunction>> baselines) {
    try (Buffer data = comm.allocate("benchmark", DataType.FLOAT32, bytes / Float.BYTES)) {
      Buffer first = data.slice(0, 2);
      Batches.time(
          comm, batches * WARM_UP_CALLS, Batches.of(() -> comm.allReduce(first, ReduceOp.SUM)));
      Values.fill(data, comm.rank());
      var ways = new HashMap<>(baselines.apply(((ManagedBuffer) data).region()));
      ways.put(Samples.LOCKSTEP, Batches.of(() -> comm.allReduce(data, ReduceOp.SUM)));
      Samples samples = Batches.alternate(comm, batches, Batches.callsFor(bytes), ways);

      Values.fill(data, comm.rank());
      comm.allReduce(data, ReduceOp.SUM);
      long[] wrong = {Values.countWrong(data, i -> Values.sum(comm.size(), i))};
      comm.allReduce(wrong, ReduceOp.SUM);
      samples.addWrong(wrong[0]);
      return samples;
    }
  }
}
