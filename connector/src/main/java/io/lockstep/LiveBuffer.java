package io.lockstep;

import io.lockstep.core.Placement;

/**
 * Memory that Lockstep holds on an executor. Buffers of one name and origin, such as the segments
 * of a matrix, are listed as one.
 *
 * @param executor Spark's id of the executor
 * @param origin the source line that allocated it, or {@code the communicator} for scratch space
 */
public record LiveBuffer(
    String executor, String name, String origin, Placement placement, long bytes) {}
