package io.lockstep.core.internal.backend;

import io.lockstep.core.Placement;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.util.Waiter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What moves one rank's bytes. Only {@link #exchange} is required. The other collectives return
 * false, having done nothing, where the backend has no version with Lockstep's semantics; {@link
 * Reductions} and {@link Movements} then compose one. All ranks must give the same answer, so it
 * may depend only on what they agree on: type, operator, length and placement.
 *
 * <p>Calls come one at a time, though not always from one thread, and return when the result is in
 * place. Regions may be anywhere, and those of one collective share a placement and are not empty.
 * In-place forms are those of {@code Communicator}. The operator is never {@code AVERAGE}. Every
 * wait goes through the {@link Waiter}; if that or anything else throws, the backend must have let
 * go of the regions before the exception leaves it, and only {@link #close} follows.
 */
public interface Backend extends AutoCloseable {
  /** One end of a transfer may cut it into exchanges of this size while the other end does not. */
  long CUT_BYTES = 16 << 20;

  String name();

  /** Where the backend's own memory is. */
  Placement placement();

  /**
   * Runs all transfers at once. Each list has at most one transfer per peer, none that is empty and
   * none with this rank. A transfer's other end may be in a call with other peers, and at another
   * placement.
   */
  void exchange(List<Transfer> sends, List<Transfer> receives, Waiter waiter);

  default boolean allReduce(Region send, Region receive, ReduceOp op, Waiter waiter) {
    return false;
  }

  /** {@code receive} is null except on the root. */
  default boolean reduce(
      Region send, @Nullable Region receive, ReduceOp op, int root, Waiter waiter) {
    return false;
  }

  default boolean reduceScatter(Region send, Region receive, ReduceOp op, Waiter waiter) {
    return false;
  }

  default boolean broadcast(Region data, int root, Waiter waiter) {
    return false;
  }

  default boolean allGather(Region send, Region receive, Waiter waiter) {
    return false;
  }

  /**
   * The backend of a subgroup. Every rank calls this together, each with its own group's members:
   * their ranks here, in their new order. The result is closed before this backend is.
   */
  default Backend split(List<Integer> members, Waiter waiter) {
    return new SubsetBackend(this, members);
  }

  /** Whether it saves copies on host buffers that another process can map. */
  default boolean prefersSharedPages() {
    return false;
  }

  /** Between calls: throws a {@code RankLostException} if a process of the backend has ended. */
  default void checkAlive() {}

  /** What holds up the call under way on this rank, as in "its helper is stopped"; mostly empty. */
  default String trouble() {
    return "";
  }

  /** Frees everything in bounded time, whatever the peers are doing. */
  @Override
  void close();
}
