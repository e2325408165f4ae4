/**
 * What a rank programs against: a {@link io.lockstep.core.Communicator} for collectives, and the
 * {@link io.lockstep.core.Buffer}s that they move. Nothing here knows of Spark.
 */
@NullMarked
package io.lockstep.core;

import org.jspecify.annotations.NullMarked;
