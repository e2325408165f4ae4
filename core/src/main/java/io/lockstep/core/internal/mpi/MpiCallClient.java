package io.lockstep.core.internal.mpi;

import io.lockstep.core.internal.util.Waiter;

/** A rank's way to its {@link MpiCallServer}: in a helper JVM, or in this one. */
interface MpiCallClient extends AutoCloseable {
  Mailbox mailbox();

  /** Returns once the order in the mailbox has been carried out. */
  void deliver(Waiter waiter);

  /** As {@code Backend.checkAlive}. */
  default void checkAlive() {}

  /** As {@code Backend.trouble}. */
  default String trouble() {
    return "";
  }

  @Override
  void close();
}
