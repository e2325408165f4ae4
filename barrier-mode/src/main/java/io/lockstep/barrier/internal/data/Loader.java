package io.lockstep.barrier.internal.data;

import io.lockstep.barrier.internal.executor.Holding;
import io.lockstep.barrier.internal.executor.Rank;
import java.io.Serializable;
import java.util.Iterator;

/**
 * Turns one partition's rows into a holding for a rank of the executor that read them. If it
 * throws, it must have freed what it allocated. A {@code LockstepException} means bad input, and
 * ends the load at once; anything else fails the task, which Spark may retry.
 *
 * @param <S> what the driver learns of a part. A rebuilt part's summary must equal the first one's
 */
public interface Loader<T, S extends Serializable> extends Serializable {
  /** A whole partition's data, and what the driver should know of it. */
  record Part<S>(Holding holding, S summary) {}

  Part<S> load(Iterator<T> rows, Rank rank);
}
