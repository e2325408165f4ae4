package io.lockstep.core.internal.control;

import io.lockstep.core.internal.net.Rendezvous;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Ordered messages each way between two ranks. No method blocks. */
interface ControlLink {
  static Rendezvous.LinkMaker<ControlLink> maker() {
    return new Rendezvous.LinkMaker<>(
        Rendezvous.Lane.CONTROL, SocketControlLink::new, MemoryControlLink::pair);
  }

  /** Sends what it can now, and the rest at later polls. A broken link shows only in those. */
  void send(Message message);

  /** Whether everything that was sent has left. */
  boolean isFlushed();

  /** The next message, if it has come. Throws at the end of the stream. */
  @Nullable Message poll() throws IOException;

  void close();
}
