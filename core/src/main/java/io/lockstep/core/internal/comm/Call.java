package io.lockstep.core.internal.comm;

import io.lockstep.core.internal.backend.Wire;
import io.lockstep.core.internal.control.Expectation;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A call whose arguments have been checked.
 *
 * @param text the call as errors show it
 */
record Call<T>(String text, List<Expectation> expectations, Function<Wire, T> body) {
  @SuppressWarnings("NullAway") // Null is the only Void.
  static Call<Void> of(String text, List<Expectation> expectations, Consumer<Wire> body) {
    return new Call<>(
        text,
        expectations,
        wire -> {
          body.accept(wire);
          return null;
        });
  }
}
