/**
 * The driver's side: it waits for executors, bootstraps the communicator, gives one operation at a
 * time to the dispatcher, and retries after a loss.
 */
@NullMarked
package io.lockstep.barrier.internal.driver;

import org.jspecify.annotations.NullMarked;
