package io.lockstep.barrier.internal.driver;

import io.lockstep.barrier.internal.executor.Briefing;
import io.lockstep.barrier.internal.executor.ExecutorState;
import io.lockstep.barrier.internal.plan.ExecutorInfo;
import io.lockstep.barrier.internal.spark.SourceRdd;
import io.lockstep.core.internal.util.Serialization;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;

/** A barrier stage whose every task is pinned to an executor, and checks that it got there. */
final class BarrierRdd extends SourceRdd<byte[]> {
  private static final long serialVersionUID = 1L;

  private final String[] executorIds;
  private final Briefing briefing;
  private final byte[] task;
  private final long run;

  BarrierRdd(
      SparkContext context, List<ExecutorInfo> places, Briefing briefing, byte[] task, long run) {
    super(context, places.stream().map(place -> new Location(place.host(), place.id())).toList());
    this.executorIds = places.stream().map(ExecutorInfo::id).toArray(String[]::new);
    this.briefing = briefing;
    this.task = task;
    this.run = run;
  }

  @Override
  public boolean isBarrier() {
    return true;
  }

  @Override
  protected Iterator<byte[]> read(int index) {
    return List.of(outcome(index).toBytes()).iterator();
  }

  private Outcome outcome(int index) {
    if (!SparkEnv.get().executorId().equals(executorIds[index])) {
      return new Outcome.Misplaced();
    }
    try {
      return new Outcome.Done(
          Serialization.<StageTask<?>>fromBytes(task).run(ExecutorState.of(briefing), index, run));
    } catch (Exception | AssertionError | LinkageError | StackOverflowError e) {
      return new Outcome.Failed(e);
    }
  }
}
