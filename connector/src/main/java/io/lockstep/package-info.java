/**
 * Lockstep for Spark. Start at {@link io.lockstep.Lockstep}: it loads DataFrames onto the ranks,
 * and runs your own code on them.
 */
@NullMarked
package io.lockstep;

import org.jspecify.annotations.NullMarked;
