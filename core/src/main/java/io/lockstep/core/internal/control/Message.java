package io.lockstep.core.internal.control;

import java.util.List;

/** What one rank tells another over the control channel. */
sealed interface Message {
  /**
   * The sender has begun a call that involves the receiver.
   *
   * @param key equal at both ends exactly when their calls fit together
   */
  record Signature(String key, CallNote call) implements Message {}

  /** The sender's task has started, in the right place, for the run with this number. */
  record Ready(long run) implements Message {}

  /**
   * The sender has been inside a call for a while. It is alive; and if ranks wait for each other in
   * a cycle, these reports show it.
   *
   * @param sent for each rank, how many signatures the sender has sent it
   * @param awaited for each rank, how many of its signatures the call needs in all, or 0
   * @param trouble what holds up the sender's backend, if it knows; or else empty
   */
  record Stalled(CallNote call, List<Long> sent, List<Long> awaited, String trouble)
      implements Message {}

  /** The communicator has failed. */
  record Abort(Failure.Kind kind, String reason) implements Message {}

  /** Bytes for the backend's own bootstrap. */
  @SuppressWarnings("ArrayRecordComponent")
  record Letter(byte[] bytes) implements Message {}

  /** The sender closes in good order: the end of its stream is no death. */
  record Goodbye() implements Message {}
}
