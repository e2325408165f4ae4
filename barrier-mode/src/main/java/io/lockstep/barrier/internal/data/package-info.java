/**
 * How rows get to the ranks and results get away from them: load, account and hand on. No row is
 * shuffled.
 */
@NullMarked
package io.lockstep.barrier.internal.data;

import org.jspecify.annotations.NullMarked;
