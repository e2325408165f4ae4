package io.lockstep.core.internal.net;

import java.io.Serializable;
import java.util.List;
import java.util.Objects;

/**
 * A communicator's members in rank order.
 *
 * @param attempt tells this attempt to connect from others that use the same rendezvous
 */
public record Roster(long attempt, List<Member> members) implements Serializable {
  public Roster {
    members = List.copyOf(members);
  }

  public int size() {
    return members.size();
  }

  public boolean inOneProcess(int rank, int other) {
    return Objects.equals(members.get(rank).endpoint(), members.get(other).endpoint());
  }

  public String label(int rank) {
    return members.get(rank).label();
  }

  /** As in {@code rank 1 (executor 4 on host-b)}. */
  public String describe(int rank) {
    return "rank %d (%s)".formatted(rank, label(rank));
  }
}
