package io.lockstep.core.internal.backend;

import io.lockstep.core.internal.util.Waiter;

/** Short, authenticated, ordered letters between the ranks, with which a backend starts itself. */
public interface BootstrapChannel {
  /** The most bytes in a letter. */
  int LIMIT = 32 << 10;

  int rank();

  int size();

  /** Posts a letter to another rank. It leaves at once, or during this rank's next wait. */
  void send(int peer, byte[] letter);

  /** The next letter from another rank. */
  byte[] receive(int peer, Waiter waiter);
}
