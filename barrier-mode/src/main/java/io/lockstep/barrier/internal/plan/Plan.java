package io.lockstep.barrier.internal.plan;

import io.lockstep.barrier.internal.settings.BackendChoice;
import java.io.Serializable;
import java.util.List;

/**
 * A communicator to be made.
 *
 * @param backend never {@code AUTO}
 * @param reason why that backend
 * @param seats in rank order
 */
public record Plan(BackendChoice backend, String reason, List<Seat> seats) implements Serializable {
  /** Whether Spark assigned GPUs that the backend does not use. */
  public boolean leavesGpusIdle() {
    return backend != BackendChoice.NCCL
        && seats.stream().anyMatch(seat -> !seat.executor().gpus().isEmpty());
  }
}
