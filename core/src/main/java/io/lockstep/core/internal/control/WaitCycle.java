package io.lockstep.core.internal.control;

import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * Finds ranks that wait for each other in a circle, where no two of them ever compare signatures: a
 * ring of sends, say.
 *
 * <p>Rank A waits for B if A's call needs more of B's signatures than B had sent by its own report.
 * A call sends all of its signatures first, so A's call cannot end before B's does. In a cycle none
 * can, however old the reports are: a slow rank is never taken for a deadlock.
 */
final class WaitCycle {
  private final Map<Integer, Message.Stalled> reports = new TreeMap<>();
  private final Map<Integer, CallNote> path = new TreeMap<>();
  private final Set<Integer> visited = new HashSet<>();
  private final int start;

  private WaitCycle(int start) {
    this.start = start;
  }

  /** The calls on a cycle through this rank, by rank; empty if there is none. */
  static Map<Integer, CallNote> through(ControlChannel channel, Message.Stalled own) {
    var search = new WaitCycle(channel.rank());
    search.reports.put(channel.rank(), own);
    for (Peer peer : channel.peers()) {
      if (peer.stalled != null) {
        search.reports.put(peer.rank, peer.stalled);
      }
    }
    search.leadsBack(channel.rank(), own);
    return search.path;
  }

  private boolean leadsBack(int rank, Message.Stalled report) {
    for (var next : reports.entrySet()) {
      int other = next.getKey();
      boolean waits = report.awaited().get(other) > next.getValue().sent().get(rank);
      if (waits && (other == start || (visited.add(other) && leadsBack(other, next.getValue())))) {
        path.put(rank, report.call());
        return true;
      }
    }
    return false;
  }
}
