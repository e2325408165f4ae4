package io.lockstep.core.internal.control;

import java.io.EOFException;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** A control link between threads: a queue each way, in which an empty entry ends the stream. */
record MemoryControlLink(Queue<Optional<Message>> outgoing, Queue<Optional<Message>> incoming)
    implements ControlLink {
  static List<ControlLink> pair() {
    Queue<Optional<Message>> up = new ConcurrentLinkedQueue<>();
    Queue<Optional<Message>> down = new ConcurrentLinkedQueue<>();
    return List.of(new MemoryControlLink(up, down), new MemoryControlLink(down, up));
  }

  @Override
  public void send(Message message) {
    outgoing.add(Optional.of(message));
  }

  @Override
  public boolean isFlushed() {
    return true;
  }

  @Override
  public @Nullable Message poll() throws EOFException {
    return incoming.isEmpty()
        ? null
        : incoming.remove().orElseThrow(() -> new EOFException("it has ended"));
  }

  @Override
  public void close() {
    outgoing.add(Optional.empty());
  }
}
