package io.lockstep.barrier.internal.plan;

import java.io.Serializable;
import java.util.List;

/**
 * A communicator that has been made.
 *
 * @param generation tells it from all earlier ones
 * @param tokens in rank order. A token names a rank for as long as it holds its data
 */
public record Layout(long generation, Plan plan, List<Long> tokens) implements Serializable {
  public int size() {
    return tokens.size();
  }

  public List<ExecutorInfo> executorOfEachRank() {
    return plan.seats().stream().map(Seat::executor).toList();
  }

  public List<ExecutorInfo> executors() {
    return executorOfEachRank().stream().distinct().toList();
  }

  /** As in {@code rank 1 (executor 4 on host-b)}. */
  public String describe(int rank) {
    return "rank %d (%s)".formatted(rank, plan.seats().get(rank).executor());
  }

  /** The number of the rank with this token, or -1 if that rank is gone. */
  public int rankOf(long token) {
    return tokens.indexOf(token);
  }
}
