package io.lockstep;

import io.lockstep.core.Communicator;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/** Code that runs once on every rank. It and its result travel by Java serialization. */
@FunctionalInterface
public interface RankFunction<T extends @Nullable Object> extends Serializable {
  /** Does this rank's work. The communicator is valid until this returns. */
  T call(Communicator comm) throws Exception;
}
