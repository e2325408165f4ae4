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
 * @param leavesGpusIdle whether Spark assigned GPUs, or {@code auto} found some, that go unused
 */
public record Plan(BackendChoice backend, String reason, List<Seat> seats, boolean leavesGpusIdle)
    implements Serializable {}
