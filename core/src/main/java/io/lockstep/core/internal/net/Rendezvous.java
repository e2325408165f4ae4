package io.lockstep.core.internal.net;

import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.util.Deadline;
import io.lockstep.core.internal.util.WaitTimeoutException;
import io.lockstep.core.internal.util.Waiter;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Where the ranks of one process meet their peers. It is open only while they connect. */
public final class Rendezvous implements AutoCloseable {
  private static final Duration DIAL_TIME = Duration.ofSeconds(20);
  private static final String CURE =
      "Set spark.lockstep.network.interface to one that all executors can reach, and open its ports between them.";

  /** The connections that a pair of ranks has. */
  public enum Lane {
    CONTROL,
    DATA,
    /** Closed as soon as it has been made. */
    PROBE
  }

  /**
   * How to make a lane's links.
   *
   * @param overSocket makes the link to another process
   * @param pair makes both ends of a link between threads
   */
  public record LinkMaker<L>(
      Lane lane, Function<SocketChannel, L> overSocket, Supplier<List<L>> pair) {}

  private final Secret secret;
  private final Map<LinkId, SocketChannel> arrived = new ConcurrentHashMap<>();
  private final Map<LinkId, List<?>> pairs = new ConcurrentHashMap<>();
  private final @Nullable Listener listener;

  /** Listens on the address; or on none, if it is null because all ranks are in this process. */
  public Rendezvous(Secret secret, @Nullable InetAddress address) {
    this.secret = secret;
    try {
      listener = address == null ? null : new Listener(address, secret, arrived::put);
    } catch (IOException e) {
      throw new LockstepException(
          "Cannot listen on %s (%s). %s".formatted(address, e.getMessage(), CURE), e);
    }
  }

  public @Nullable InetSocketAddress endpoint() {
    return listener == null ? null : listener.endpoint();
  }

  /** One link to each other rank. A rank dials those below it, and waits for those above. */
  public <L> Map<Integer, L> connect(Roster roster, int rank, LinkMaker<L> maker, Waiter waiter) {
    Map<Integer, L> links = new HashMap<>();
    List<SocketChannel> sockets = new ArrayList<>();
    try {
      for (int peer = 0; peer < roster.size(); peer++) {
        if (peer == rank) {
          continue;
        }
        LinkId id = linkId(roster, rank, peer, maker.lane());
        if (roster.inOneProcess(rank, peer)) {
          @SuppressWarnings("unchecked") // A lane has one kind of link.
          L end =
              (L) pairs.computeIfAbsent(id, unused -> maker.pair().get()).get(rank < peer ? 0 : 1);
          links.put(peer, end);
        } else {
          SocketChannel socket =
              peer < rank
                  ? dial(roster, rank, peer, maker.lane(), waiter)
                  : await(roster, id, waiter);
          sockets.add(socket);
          links.put(peer, maker.overSocket().apply(socket));
        }
      }
      return links;
    } catch (RuntimeException e) {
      sockets.forEach(Sockets::discard);
      throw e;
    }
  }

  /**
   * Throws if the last rank's address cannot be reached. {@link #connect} tries all the others, but
   * MPI needs this one too, and would not say what is wrong.
   */
  public void probeLastRank(Roster roster, int rank, Waiter waiter) {
    int last = roster.size() - 1;
    if (rank == 0 && !roster.inOneProcess(rank, last)) {
      Sockets.discard(dial(roster, rank, last, Lane.PROBE, waiter));
    }
  }

  /** Stops listening. Links that {@link #connect} has returned stay open. */
  @Override
  public void close() {
    if (listener != null) {
      listener.close();
    }
    arrived.values().forEach(Sockets::discard);
    arrived.clear();
    pairs.clear();
  }

  private SocketChannel await(Roster roster, LinkId id, Waiter waiter) {
    while (true) {
      SocketChannel socket = arrived.remove(id);
      if (socket != null) {
        return socket;
      }
      try {
        waiter.idle();
      } catch (WaitTimeoutException e) {
        throw new LockstepException(
            "%s never connected to %s at %s. %s"
                .formatted(
                    roster.describe(id.higherRank()),
                    roster.describe(id.lowerRank()),
                    endpoint(),
                    e.getMessage()),
            e);
      }
    }
  }

  @SuppressWarnings("EnumOrdinal") // Both ends run the same jar.
  private static LinkId linkId(Roster roster, int rank, int peer, Lane lane) {
    return new LinkId(roster.attempt(), Math.min(rank, peer), Math.max(rank, peer), lane.ordinal());
  }

  private SocketChannel dial(Roster roster, int rank, int peer, Lane lane, Waiter waiter) {
    InetSocketAddress target = Objects.requireNonNull(roster.members().get(peer).endpoint());
    SocketChannel channel = null;
    boolean connected = false;
    try {
      channel = SocketChannel.open();
      Sockets.configure(channel);
      channel.connect(target);
      for (Deadline deadline = Deadline.after(DIAL_TIME); !channel.finishConnect(); waiter.idle()) {
        if (deadline.hasPassed()) {
          throw new SocketTimeoutException("no answer in " + deadline);
        }
      }
      Handshake.call(channel, secret, linkId(roster, rank, peer, lane), waiter);
      connected = true;
      return channel;
    } catch (IOException e) {
      throw new UnreachablePeerException(
          "Cannot connect %s to %s at %s:%d (%s). %s"
              .formatted(
                  roster.describe(rank),
                  roster.describe(peer),
                  target.getAddress().getHostAddress(),
                  target.getPort(),
                  e.getMessage(),
                  CURE),
          e);
    } finally {
      if (channel != null && !connected) {
        Sockets.discard(channel);
      }
    }
  }
}
