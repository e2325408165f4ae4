package io.lockstep.barrier.internal.dispatch;

import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.observe.TraceSpan;
import io.lockstep.core.internal.observe.Tracer;
import io.lockstep.core.internal.util.Serialization;
import java.io.Serializable;
import java.util.List;

/** What a task sends the driver: its outcome, and its part of the trace. */
public record Report(Outcome outcome, List<TraceSpan> spans, long droppedSpans)
    implements Serializable {
  public Report(Outcome outcome) {
    this(outcome, List.of(), 0);
  }

  public Report(Outcome outcome, Tracer tracer) {
    this(outcome, tracer.spans(), tracer.dropped());
  }

  /** Never throws: what cannot be serialized becomes a failure that can. */
  public byte[] toBytes() {
    try {
      return Serialization.toBytes(this, "A rank's result");
    } catch (IllegalArgumentException e) {
      Throwable original = outcome instanceof Outcome.Failed failed ? failed.error() : e;
      var plain =
          new LockstepException(
              outcome instanceof Outcome.Failed
                  ? original.toString()
                  : String.valueOf(e.getMessage()));
      plain.setStackTrace(original.getStackTrace());
      return new Report(new Outcome.Failed(plain), spans, droppedSpans).toBytes();
    }
  }
}
