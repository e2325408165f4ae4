package io.lockstep.barrier.internal.dispatch;

import io.lockstep.barrier.internal.executor.DriverSnapshot;
import io.lockstep.barrier.internal.executor.ExecutorState;
import io.lockstep.barrier.internal.plan.ExecutorInfo;
import io.lockstep.barrier.internal.spark.SourceRdd;
import io.lockstep.core.internal.observe.TraceSpan;
import io.lockstep.core.internal.observe.Tracer;
import io.lockstep.core.internal.util.Serialization;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;

/** A barrier stage whose every task is pinned to an executor, and checks that it got there. */
final class BarrierRdd extends SourceRdd<byte[]> {
  private static final long serialVersionUID = 1L;

  private final String[] executorIds;
  private final String description;
  private final DriverSnapshot snapshot;
  private final byte[] task;
  private final long run;

  BarrierRdd(
      SparkContext context,
      String description,
      List<ExecutorInfo> places,
      DriverSnapshot snapshot,
      byte[] task,
      long run) {
    super(context, places.stream().map(place -> new Location(place.host(), place.id())).toList());
    this.executorIds = places.stream().map(ExecutorInfo::id).toArray(String[]::new);
    this.description = description;
    this.snapshot = snapshot;
    this.task = task;
    this.run = run;
  }

  @Override
  public boolean isBarrier() {
    return true;
  }

  @Override
  protected Iterator<byte[]> read(int index) {
    return List.of(report(index).toBytes()).iterator();
  }

  private Report report(int index) {
    if (!SparkEnv.get().executorId().equals(executorIds[index])) {
      return new Report(new Outcome.Misplaced());
    }
    ExecutorState state = ExecutorState.of(snapshot);
    if (!state.admits(run)) {
      return new Report(new Outcome.Misplaced());
    }
    Tracer tracer = state.tracer(snapshot.settings());
    Outcome outcome;
    try (var unusedTracer = tracer.enter();
        var unusedSpan = tracer.span(TraceSpan.Kind.TASK, description, "")) {
      outcome =
          new Outcome.Done(Serialization.<StageTask<?>>fromBytes(task).run(state, index, run));
    } catch (Exception | Error e) {
      // Running out of heap too: the driver should show that, and not a lost executor.
      outcome = new Outcome.Failed(e);
    }
    return new Report(outcome, tracer);
  }
}
