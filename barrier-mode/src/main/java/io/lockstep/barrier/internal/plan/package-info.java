/**
 * Decides, from what Spark and the executors report, which backend runs and where each rank sits.
 * Plain values, with no side effects.
 */
@NullMarked
package io.lockstep.barrier.internal.plan;

import org.jspecify.annotations.NullMarked;
