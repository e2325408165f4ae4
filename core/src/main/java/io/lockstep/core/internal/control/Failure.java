package io.lockstep.core.internal.control;

import io.lockstep.core.CollectiveMismatchException;
import io.lockstep.core.CollectiveTimeoutException;
import io.lockstep.core.CommunicatorAbortedException;
import io.lockstep.core.LockstepException;
import io.lockstep.core.RankLostException;
import java.util.function.Function;

/** Why a communicator is of no more use, in a form that every rank can throw. */
record Failure(Kind kind, String reason) {
  enum Kind {
    MISMATCH(CollectiveMismatchException::new),
    TIMEOUT(CollectiveTimeoutException::new),
    LOST(RankLostException::new),
    ABORTED(CommunicatorAbortedException::new);

    @SuppressWarnings("ImmutableEnumChecker")
    private final Function<String, LockstepException> exception;

    Kind(Function<String, LockstepException> exception) {
      this.exception = exception;
    }
  }

  /** What the peers should hear when {@code who} meets this error. */
  static Failure of(Throwable error, String who) {
    String reason = String.valueOf(error.getMessage());
    if (error instanceof CollectiveMismatchException) {
      return new Failure(Kind.MISMATCH, reason);
    } else if (error instanceof CollectiveTimeoutException) {
      return new Failure(Kind.TIMEOUT, reason);
    } else if (error instanceof RankLostException) {
      return new Failure(Kind.LOST, reason);
    } else if (error instanceof CommunicatorAbortedException) {
      return new Failure(Kind.ABORTED, reason);
    }
    return new Failure(
        Kind.ABORTED, "The communicator was aborted, because %s failed: %s".formatted(who, error));
  }

  LockstepException toException() {
    return kind.exception.apply(reason);
  }
}
