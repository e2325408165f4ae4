package io.lockstep.barrier.internal.data;

import io.lockstep.barrier.internal.dispatch.Outcome;
import io.lockstep.barrier.internal.dispatch.Report;
import io.lockstep.barrier.internal.executor.DriverSnapshot;
import io.lockstep.barrier.internal.executor.ExecutorState;
import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.barrier.internal.executor.RankStore;
import io.lockstep.barrier.internal.spark.SparkJob;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.observe.TraceSpan;
import io.lockstep.core.internal.observe.Tracer;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.TaskContext;

/** An ordinary Spark task that leaves its partition with a rank, and only once it is whole. */
record LoadTask<T, S extends Serializable>(
    String description, DriverSnapshot snapshot, List<Long> tokens, long owner, Loader<T, S> loader)
    implements SparkJob.Task<T> {

  @Override
  public byte[] run(Iterator<T> rows) {
    int partition = TaskContext.getPartitionId();
    ExecutorState state = ExecutorState.of(snapshot);
    Optional<Rank> rank = state.rankToLoad(partition, tokens);
    if (rank.isEmpty()) {
      return new Report(new Outcome.Misplaced()).toBytes();
    }
    Tracer tracer = state.tracer(snapshot.settings());
    Outcome outcome;
    try (var unusedLog = rank.get().log().enter();
        var unusedTracer = tracer.enter();
        var unusedSpan =
            tracer.span(TraceSpan.Kind.LOAD, "load " + description, "partition " + partition)) {
      outcome = load(rows, rank.get());
    }
    return new Report(outcome, tracer).toBytes();
  }

  private Outcome load(Iterator<T> rows, Rank rank) {
    TaskContext task = TaskContext.get();
    try {
      Loader.Part<S> part = loader.load(rows, rank);
      rank.store()
          .put(new RankStore.Key(owner, task.partitionId(), task.taskAttemptId()), part.holding());
      return new Outcome.Done(new Receipt<>(rank.token(), task.taskAttemptId(), part.summary()));
    } catch (Exception e) {
      LockstepException badInput = ExceptionUtils.throwableOfType(e, LockstepException.class);
      if (badInput == null) {
        throw e;
      }
      return new Outcome.Failed(badInput);
    }
  }
}
