package io.lockstep.core.internal.control;

import io.lockstep.core.internal.net.Sockets;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** A control link over a non-blocking socket. */
final class SocketControlLink implements ControlLink {
  private final SocketChannel channel;

  /** Bytes not yet decoded, between its position and its limit. */
  private final ByteBuffer incoming = ByteBuffer.allocate(FrameCodec.MAX_BYTES).flip();

  /** Bytes not yet sent, up to its position. A rank never runs more than a call ahead of a peer. */
  private ByteBuffer outgoing = ByteBuffer.allocate(FrameCodec.MAX_BYTES);

  SocketControlLink(SocketChannel channel) {
    this.channel = channel;
  }

  @Override
  public void send(Message message) {
    if (outgoing.remaining() < FrameCodec.MAX_BYTES) {
      outgoing = ByteBuffer.allocate(2 * outgoing.capacity()).put(outgoing.flip());
    }
    FrameCodec.encode(message, outgoing);
    flush();
  }

  @Override
  public boolean isFlushed() {
    return outgoing.position() == 0;
  }

  @Override
  public @Nullable Message poll() throws IOException {
    flush();
    Message message = FrameCodec.decode(incoming);
    if (message != null) {
      return message;
    }
    int count = channel.read(incoming.compact());
    incoming.flip();
    if (count < 0) {
      throw new EOFException("its connection closed");
    }
    return FrameCodec.decode(incoming);
  }

  @Override
  public void close() {
    Sockets.discard(channel);
  }

  private void flush() {
    if (isFlushed()) {
      return;
    }
    try {
      channel.write(outgoing.flip());
      outgoing.compact();
    } catch (IOException e) {
      // The peer has gone. Reading on yields its last words, and then the same error.
      outgoing.clear();
    }
  }
}
