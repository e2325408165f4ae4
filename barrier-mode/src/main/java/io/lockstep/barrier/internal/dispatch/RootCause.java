package io.lockstep.barrier.internal.dispatch;

import io.lockstep.barrier.internal.executor.NotStartedException;
import io.lockstep.barrier.internal.plan.ExecutorInfo;
import io.lockstep.core.CollectiveMismatchException;
import io.lockstep.core.CollectiveTimeoutException;
import io.lockstep.core.CommunicatorAbortedException;
import io.lockstep.core.LockstepException;
import io.lockstep.core.RankLostException;
import io.lockstep.core.internal.net.UnreachablePeerException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Picks the cause out of a stage's failures, most of which are only its echoes. */
public final class RootCause {
  /** Failures that a rank may merely have been told of, from the least telling to the most. */
  private static final List<Class<?>> ECHOES =
      List.of(
          NotStartedException.class,
          CommunicatorAbortedException.class,
          RankLostException.class,
          UnreachablePeerException.class,
          CollectiveTimeoutException.class,
          CollectiveMismatchException.class);

  private RootCause() {}

  static LockstepException of(Map<Integer, Throwable> failures, List<ExecutorInfo> places) {
    var cause =
        failures.entrySet().stream()
            .max(Comparator.comparingInt(entry -> weight(entry.getValue())))
            .orElseThrow();
    if (cause.getValue() instanceof LockstepException own) {
      return withDriverFrames(own);
    }
    return new LockstepException(
        "Rank %d (%s) failed: %s"
            .formatted(cause.getKey(), places.get(cause.getKey()), cause.getValue()),
        cause.getValue());
  }

  /** An executor's exception as the driver throws it: of the same type, and showing both stacks. */
  public static LockstepException withDriverFrames(LockstepException remote) {
    remote.setStackTrace(
        Stream.of(remote.getStackTrace(), new Throwable().getStackTrace())
            .flatMap(Arrays::stream)
            .toArray(StackTraceElement[]::new));
    return remote;
  }

  static boolean isRetryable(Throwable failure) {
    return failure instanceof NotStartedException || failure instanceof RankLostException;
  }

  private static int weight(Throwable failure) {
    // A future's get and join wrap what the communicator threw.
    Throwable inner =
        failure instanceof LockstepException || failure.getCause() == null
            ? failure
            : failure.getCause();
    int echo = ECHOES.indexOf(inner.getClass());
    return echo < 0 ? ECHOES.size() : echo;
  }
}
