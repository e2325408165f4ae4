/**
 * Starts work on chosen executors, all at once, and brings back its results or the cause of its
 * failure.
 */
@NullMarked
package io.lockstep.barrier.internal.dispatch;

import org.jspecify.annotations.NullMarked;
