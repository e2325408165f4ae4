/**
 * What stands behind a DistributedVector: its sources, its stored blocks and their lineage. An
 * engine runs the same jobs from the driver, as barrier stages, or directly inside a rank's
 * function. The maths is in the core module.
 */
@NullMarked
package io.lockstep.internal.vector;

import org.jspecify.annotations.NullMarked;
