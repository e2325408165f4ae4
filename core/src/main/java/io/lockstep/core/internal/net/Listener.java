package io.lockstep.core.internal.net;

import io.lockstep.core.internal.util.Deadline;
import io.lockstep.core.internal.util.Threads;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Accepts sockets on one thread, and hands on those that pass the {@link Handshake}. A stranger
 * costs one small buffer for a few seconds, and never holds up a real peer.
 */
final class Listener implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Listener.class);
  private static final int MAX_CALLERS = 512;
  private static final Duration HANDSHAKE_TIME = Duration.ofSeconds(20);
  private static final long SWEEP_MILLIS = 500;

  private final Secret secret;
  private final BiConsumer<LinkId, SocketChannel> admit;
  private final Selector selector = Selector.open();
  private final ServerSocketChannel server = ServerSocketChannel.open();
  private final InetSocketAddress endpoint;
  private final Deque<Caller> callers = new ArrayDeque<>();
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(Threads.named("listener"));
  private volatile boolean open = true;

  Listener(InetAddress address, Secret secret, BiConsumer<LinkId, SocketChannel> admit)
      throws IOException {
    this.secret = secret;
    this.admit = admit;
    try {
      server.bind(new InetSocketAddress(address, 0), MAX_CALLERS).configureBlocking(false);
      server.register(selector, SelectionKey.OP_ACCEPT);
      endpoint = (InetSocketAddress) server.getLocalAddress();
    } catch (IOException e) {
      release();
      throw e;
    }
    thread.execute(this::serve);
  }

  InetSocketAddress endpoint() {
    return endpoint;
  }

  @Override
  public void close() {
    open = false;
    selector.wakeup();
    Threads.stop(thread);
  }

  private void serve() {
    try {
      while (open) {
        selector.select(SWEEP_MILLIS);
        for (SelectionKey key : selector.selectedKeys()) {
          if (key.attachment() instanceof Caller caller) {
            caller.advance(key);
          } else {
            accept();
          }
        }
        selector.selectedKeys().clear();
        while (callers.size() > MAX_CALLERS
            || (!callers.isEmpty() && callers.getFirst().deadline.hasPassed())) {
          Sockets.discard(callers.removeFirst().channel);
        }
      }
    } catch (IOException e) {
      LOG.warn("Stopped listening on {}", endpoint, e);
    } finally {
      release();
    }
  }

  private void accept() throws IOException {
    SocketChannel channel = server.accept();
    if (channel != null) {
      new Caller(channel).greet();
    }
  }

  private void release() {
    callers.forEach(caller -> Sockets.discard(caller.channel));
    Sockets.discard(server);
    Sockets.discard(selector);
  }

  /** Someone who has connected, and proved nothing yet. */
  private final class Caller {
    final SocketChannel channel;
    final byte[] challenge = Secret.randomBytes(Handshake.NONCE_BYTES);
    final ByteBuffer hello = ByteBuffer.allocate(Handshake.HELLO_BYTES);
    final Deadline deadline = Deadline.after(HANDSHAKE_TIME);

    Caller(SocketChannel channel) {
      this.channel = channel;
    }

    void greet() {
      try {
        Sockets.configure(channel);
        Handshake.write(channel, challenge);
        channel.register(selector, SelectionKey.OP_READ, this);
        callers.addLast(this);
      } catch (IOException e) {
        drop(e);
      }
    }

    void advance(SelectionKey key) {
      try {
        if (channel.read(hello) < 0) {
          throw new EOFException("the caller hung up");
        }
        if (!hello.hasRemaining()) {
          LinkId id = Handshake.answer(channel, secret, challenge, hello.array());
          key.cancel();
          callers.remove(this);
          admit.accept(id, channel);
        }
      } catch (IOException e) {
        drop(e);
      }
    }

    private void drop(IOException reason) {
      LOG.debug("Dropped a connection to {}: {}", endpoint, reason.getMessage());
      callers.remove(this);
      Sockets.discard(channel);
    }
  }
}
