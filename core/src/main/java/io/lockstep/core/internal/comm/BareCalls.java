package io.lockstep.core.internal.comm;

import io.lockstep.core.Communicator;
import io.lockstep.core.internal.backend.Wire;
import java.util.function.Function;

/** Lets a benchmark time a backend without the checks that each collective makes. */
public final class BareCalls {
  private BareCalls() {}

  /** Runs {@code body} on every rank as one collective, however many calls it makes on the wire. */
  public static <T> T run(Communicator comm, Function<Wire, T> body) {
    return ((RankCommunicator) comm).bare(body);
  }
}
