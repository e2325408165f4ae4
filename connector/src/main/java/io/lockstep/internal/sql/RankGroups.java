package io.lockstep.internal.sql;

import io.lockstep.barrier.internal.executor.Holding;
import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.barrier.internal.executor.RankStore;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.LockstepException;
import java.util.HashSet;
import java.util.Set;

/**
 * The groups of all partitions that one rank has read. Each task merges its own in when it is
 * whole, so memory does not grow with the partitions. A merge cannot be undone, so the rank
 * remembers what it merged, and refuses to go on unless that is just what the driver accepted.
 * Thread-safe.
 */
final class RankGroups implements Holding {
  private final GroupTable table;
  private final Set<Integer> begun = new HashSet<>();
  private final Set<Integer> merged = new HashSet<>();
  private boolean sealed;

  RankGroups(GroupTable table) {
    this.table = table;
  }

  static RankGroups on(Rank rank, long owner, Aggregation aggregation, Settings settings) {
    return rank.store()
        .findOrPut(
            new RankStore.Key(owner, 0, 0),
            RankGroups.class,
            () -> new RankGroups(new GroupTable(aggregation, settings)));
  }

  /** Takes over a partition's groups, unless an earlier attempt has left them here. */
  void add(int partition, GroupTable part, Groups groups) {
    synchronized (this) {
      if (sealed || !begun.add(partition)) {
        return;
      }
    }
    part.lease.close();
    part.all().forEach(group -> table.merge(group, groups));
    synchronized (this) {
      merged.add(partition);
    }
  }

  /** The groups, which from now on are the caller's alone. */
  synchronized GroupTable seal(Set<Integer> accepted) {
    if (sealed || !begun.equals(accepted) || !merged.equals(accepted)) {
      throw new LockstepException(
          "A task that was retried or run speculatively left rows that cannot be taken out again.");
    }
    sealed = true;
    return table;
  }

  @Override
  public synchronized void close() {
    sealed = true;
    table.close();
  }
}
