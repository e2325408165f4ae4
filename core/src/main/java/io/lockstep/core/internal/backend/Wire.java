package io.lockstep.core.internal.backend;

import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.util.Waiter;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** A rank's backend for the length of one call, with the steps that algorithms are made of. */
public record Wire(Backend backend, int rank, int size, Workspace workspace, Waiter waiter) {
  /** The rank {@code steps} further round the ring. */
  int ring(int steps) {
    return Math.floorMod(rank + steps, size);
  }

  /** Whether every rank's copy of {@code data} fits in the workspace, and is quick to send. */
  boolean isShort(Region data) {
    return data.bytes() * size <= Workspace.HOST_PIECE_BYTES / 4;
  }

  /** Sends and receives at once. Either region may be null or empty, and neither peer this rank. */
  void shift(@Nullable Region send, int destination, @Nullable Region receive, int source) {
    run(transfer(destination, send), transfer(source, receive));
  }

  /** Sends to and receives from every other rank at once, skipping null and empty regions. */
  void withAll(IntFunction<@Nullable Region> sendTo, IntFunction<@Nullable Region> receiveFrom) {
    List<Transfer> sends = new ArrayList<>();
    List<Transfer> receives = new ArrayList<>();
    for (int step = 1; step < size; step++) {
      sends.addAll(transfer(ring(step), sendTo.apply(ring(step))));
      receives.addAll(transfer(ring(-step), receiveFrom.apply(ring(-step))));
    }
    run(sends, receives);
  }

  private void run(List<Transfer> sends, List<Transfer> receives) {
    if (!sends.isEmpty() || !receives.isEmpty()) {
      backend.exchange(sends, receives, waiter);
    }
  }

  private static List<Transfer> transfer(int peer, @Nullable Region region) {
    return region == null || region.isEmpty() ? List.of() : List.of(new Transfer(peer, region));
  }
}
