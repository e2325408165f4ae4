package io.lockstep;

import io.lockstep.core.Communicator;
import java.io.Serializable;
import java.util.Iterator;

/** Code that runs once on every rank, with that rank's rows. */
@FunctionalInterface
public interface RankRowsFunction<T, U> extends Serializable {
  /**
   * Turns this rank's rows, of which there may be none, into its partition of the result. The
   * communicator is valid until the returned iterator has ended.
   */
  Iterator<U> call(Communicator comm, Iterator<T> rows) throws Exception;
}
