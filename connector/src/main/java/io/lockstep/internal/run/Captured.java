package io.lockstep.internal.run;

import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.internal.RowOrder;
import io.lockstep.internal.Session;
import java.util.Map;

/**
 * Data on the ranks that a rank's function can capture. Its {@code writeReplace} calls {@link
 * Captures#note}, and returns what a rank needs to find its block. The function is serialized once
 * to find such data, and again after {@link #restore}.
 */
public interface Captured {
  /** The session that made it. */
  Session session();

  RowOrder order();

  /** Makes sure that these ranks hold it. It may run jobs, and is called again if they change. */
  void restore(Layout layout);

  /** Keeps the data from being freed, until {@link #unpin}. */
  default void pin() {}

  default void unpin() {}

  /** Learns, after a function has succeeded, what it passed to {@link RankScope#changed}. */
  default void afterRun(Map<Long, RowOrder> changedOwners) {}
}
