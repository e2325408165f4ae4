/**
 * How vectors and matrices get into a rank's function. The driver finds the ones that the function
 * captured and restores their blocks. On the rank, a scope gives them the rank and its
 * communicator.
 */
@NullMarked
package io.lockstep.internal.run;

import org.jspecify.annotations.NullMarked;
