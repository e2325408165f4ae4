package io.lockstep.barrier.internal.executor;

import io.lockstep.core.Communicator;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/** What every rank does in one barrier stage. */
public interface RankJob<T extends @Nullable Object> extends Serializable {
  T run(Rank rank, Communicator comm) throws Exception;
}
