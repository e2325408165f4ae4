package io.lockstep.barrier.internal.driver;

import io.lockstep.barrier.internal.executor.Briefing;
import io.lockstep.barrier.internal.plan.ExecutorInfo;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.internal.util.Deadline;
import java.time.Duration;
import java.util.List;

/**
 * A barrier stage to be run, with task i on {@code places.get(i)}.
 *
 * @param scheduling when to give up waiting for slots
 * @param patience how long one of its executors may leave the driver without an answer
 */
record Stage(
    String description,
    Kind kind,
    List<ExecutorInfo> places,
    Briefing briefing,
    Deadline scheduling,
    Duration patience) {
  enum Kind {
    /** Only the driver watches over its tasks. */
    SET_UP,
    /**
     * Task i is rank i. The ranks watch each other, and know better than the driver what is
     * missing.
     */
    RUN
  }

  /** A stage with the settings' limits, which count from now. */
  static Stage of(String description, Kind kind, List<ExecutorInfo> places, Briefing briefing) {
    Settings settings = briefing.settings();
    return new Stage(
        description,
        kind,
        places,
        briefing,
        Deadline.after(settings.get(Settings.SCHEDULING_TIMEOUT)),
        settings.patience());
  }

  String describe(int task) {
    return kind == Kind.RUN
        ? "rank %d (%s)".formatted(task, places.get(task))
        : places.get(task).toString();
  }
}
