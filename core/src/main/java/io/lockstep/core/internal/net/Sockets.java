package io.lockstep.core.internal.net;

import java.io.Closeable;
import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import org.slf4j.LoggerFactory;

/** How every Lockstep socket is set up and put away. */
public final class Sockets {
  private Sockets() {}

  static void configure(SocketChannel channel) throws IOException {
    channel.configureBlocking(false);
    channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
  }

  /** Closes something whose failure to close changes nothing for the caller. */
  public static void discard(Closeable closeable) {
    try {
      closeable.close();
    } catch (IOException e) {
      LoggerFactory.getLogger(Sockets.class).debug("Could not close {}", closeable, e);
    }
  }
}
