package io.lockstep.internal.resident;

import io.lockstep.barrier.internal.executor.Holding;
import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.core.Communicator;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;

/** One rank's call of a user's function, as vectors and matrices find it on that thread. */
public final class RankScope implements AutoCloseable {
  private static final ThreadLocal<RankScope> CURRENT = new ThreadLocal<>();

  private final Rank rank;
  private final Communicator comm;
  private final Set<Holding> owned = Collections.newSetFromMap(new IdentityHashMap<>());
  private final Map<Long, RowOrder> changed = new HashMap<>();

  private RankScope(Rank rank, Communicator comm) {
    this.rank = rank;
    this.comm = comm;
  }

  static RankScope enter(Rank rank, Communicator comm) {
    var scope = new RankScope(rank, comm);
    CURRENT.set(scope);
    return scope;
  }

  /** Whether this thread is inside a rank's function. */
  public static boolean isActive() {
    return CURRENT.get() != null;
  }

  public static RankScope current() {
    RankScope scope = CURRENT.get();
    if (scope == null) {
      throw new IllegalStateException(
          "A rank's block can be used only inside Lockstep.run or mapPartitions, on the function's own thread. Move this call there.");
    }
    return scope;
  }

  public Rank rank() {
    return rank;
  }

  public Communicator comm() {
    return comm;
  }

  /** Frees the holding when the function returns, unless {@link #free} does so first. */
  public void own(Holding holding) {
    owned.add(holding);
  }

  public void free(Holding holding) {
    if (owned.remove(holding)) {
      holding.close();
    }
  }

  /** Tells the driver that this owner's data was changed in place, to values in this order. */
  void changed(long owner, RowOrder order) {
    changed.put(owner, order);
  }

  Map<Long, RowOrder> changedOwners() {
    return Map.copyOf(changed);
  }

  @Override
  public void close() {
    CURRENT.remove();
    owned.forEach(Holding::close);
    owned.clear();
  }
}
