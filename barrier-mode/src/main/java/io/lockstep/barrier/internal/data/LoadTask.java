package io.lockstep.barrier.internal.data;

import io.lockstep.barrier.internal.driver.Outcome;
import io.lockstep.barrier.internal.executor.Briefing;
import io.lockstep.barrier.internal.executor.ExecutorState;
import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.barrier.internal.executor.Shelf;
import io.lockstep.barrier.internal.spark.Job;
import io.lockstep.core.LockstepException;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.TaskContext;

/** An ordinary Spark task that leaves its partition with a rank, and only once it is whole. */
record LoadTask<T, S extends Serializable>(
    Briefing briefing, List<Long> tokens, long owner, Loader<T, S> loader) implements Job.Task<T> {
  @Override
  public byte[] run(Iterator<T> rows) {
    TaskContext task = TaskContext.get();
    Optional<Rank> rank = ExecutorState.of(briefing).rankToLoad(task.partitionId(), tokens);
    if (rank.isEmpty()) {
      return new Outcome.Misplaced().toBytes();
    }
    try {
      Loader.Part<S> part = loader.load(rows, rank.get());
      rank.get()
          .shelf()
          .put(new Shelf.Key(owner, task.partitionId(), task.taskAttemptId()), part.holding());
      return new Outcome.Done(
              new Receipt<>(rank.get().token(), task.taskAttemptId(), part.summary()))
          .toBytes();
    } catch (RuntimeException e) {
      LockstepException badInput = ExceptionUtils.throwableOfType(e, LockstepException.class);
      if (badInput == null) {
        throw e;
      }
      return new Outcome.Failed(badInput).toBytes();
    }
  }
}
