package io.lockstep.internal.tools.bench.collectives;

import io.lockstep.core.Communicator;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.util.Deadline;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Map;
import java.util.function.IntToLongFunction;

/** A baseline: round trips over loopback TCP between two ranks, with nothing else in the loop. */
final class BareSocket implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofSeconds(30);
  private static final int POLLS_PER_CLOCK_READ = 1 << 12;

  private final SocketChannel channel;
  private final ByteBuffer message;
  private final boolean first;

  BareSocket(Communicator comm, int bytes) throws IOException {
    message = ByteBuffer.allocateDirect(bytes);
    first = comm.rank() == 0;
    channel = first ? accept(comm) : dial(comm);
    channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
  }

  /** Polling wins on two free cores, and blocking on one. */
  Map<String, IntToLongFunction> ways() {
    return Map.of(
        "a socket round trip, polling", calls -> time(calls, false),
        "a socket round trip, blocking", calls -> time(calls, true));
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }

  private static SocketChannel accept(Communicator comm) throws IOException {
    try (var server = ServerSocketChannel.open()) {
      server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      server.socket().setSoTimeout((int) PATIENCE.toMillis());
      comm.broadcast(new int[] {server.socket().getLocalPort()}, 0);
      return server.socket().accept().getChannel();
    }
  }

  private static SocketChannel dial(Communicator comm) throws IOException {
    int[] port = {0};
    comm.broadcast(port, 0);
    return SocketChannel.open(new InetSocketAddress(InetAddress.getLoopbackAddress(), port[0]));
  }

  private long time(int calls, boolean blocking) {
    try {
      channel.configureBlocking(blocking);
      Deadline deadline = Deadline.after(PATIENCE);
      for (int i = 0; i < calls; i++) {
        if (first) {
          channel.write(message.clear());
          read(deadline);
        } else {
          read(deadline);
          channel.write(message.clear());
        }
      }
      return System.nanoTime() - deadline.startNanos();
    } catch (IOException e) {
      throw new LockstepException("The bare socket between the two ranks failed: " + e, e);
    }
  }

  private void read(Deadline deadline) throws IOException {
    message.clear();
    for (int polls = 1; message.hasRemaining(); polls++) {
      if (channel.read(message) < 0) {
        throw new EOFException("the other rank hung up");
      }
      if (polls % POLLS_PER_CLOCK_READ == 0 && deadline.hasPassed()) {
        throw new SocketTimeoutException("no answer in " + deadline);
      }
    }
  }
}
