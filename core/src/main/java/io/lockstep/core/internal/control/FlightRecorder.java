package io.lockstep.core.internal.control;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;

/** A rank's last few calls. Signatures bring every rank those of its peers for free. */
final class FlightRecorder {
  private static final int CALLS = 8;

  private final Deque<CallNote> calls = new ArrayDeque<>();

  void add(CallNote call) {
    if (!call.equals(calls.peekLast())) {
      calls.addLast(call);
    }
    if (calls.size() > CALLS) {
      calls.removeFirst();
    }
  }

  Optional<CallNote> last() {
    return Optional.ofNullable(calls.peekLast());
  }

  List<CallNote> oldestFirst() {
    return List.copyOf(calls);
  }
}
