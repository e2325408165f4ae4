/** The passes over a rank's rows that training repeats, each fused into one read of the rows. */
@NullMarked
package io.lockstep.core.internal.learn;

import org.jspecify.annotations.NullMarked;
