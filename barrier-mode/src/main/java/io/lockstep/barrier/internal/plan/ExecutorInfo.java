package io.lockstep.barrier.internal.plan;

import java.io.Serializable;
import java.util.List;

/**
 * An executor as the driver sees it.
 *
 * @param slots how many tasks it can run at once
 * @param gpus the addresses of its {@code gpu} resource, whichever of them its tasks are given
 */
public record ExecutorInfo(String id, String host, int cores, int slots, List<String> gpus)
    implements Serializable {
  /** Whether this is local mode's only executor, inside the driver. */
  public boolean isLocal() {
    return id.equals("driver");
  }

  @Override
  public String toString() {
    return "executor " + id + " on " + host;
  }
}
