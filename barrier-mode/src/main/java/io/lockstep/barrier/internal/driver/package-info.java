/**
 * The driver's side: it waits for executors, bootstraps the communicator, runs pinned barrier
 * stages one at a time, and decides what a failure means.
 */
@NullMarked
package io.lockstep.barrier.internal.driver;

import org.jspecify.annotations.NullMarked;
