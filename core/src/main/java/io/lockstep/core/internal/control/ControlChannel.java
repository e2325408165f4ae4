package io.lockstep.core.internal.control;

import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.backend.Backend;
import io.lockstep.core.internal.backend.BootstrapChannel;
import io.lockstep.core.internal.net.Rendezvous;
import io.lockstep.core.internal.net.Roster;
import io.lockstep.core.internal.util.Deadline;
import io.lockstep.core.internal.util.Waiter;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One rank's end of the control channel. It has no thread of its own: whoever waits, polls it, so a
 * signature never costs a context switch. One thread uses it at a time.
 */
public final class ControlChannel implements BootstrapChannel, AutoCloseable {
  /** The most ranks in a communicator: each one talks to each other, at every collective. */
  public static final int MAX_RANKS = 256;

  private final Roster roster;
  private final int rank;
  private final Map<Integer, Peer> peers = new TreeMap<>();
  private final FlightRecorder ownCalls = new FlightRecorder();
  private volatile @Nullable Failure failure;
  private Supplier<String> trouble = () -> "";

  public ControlChannel(Rendezvous rendezvous, Roster roster, int rank, Waiter waiter) {
    this.roster = roster;
    this.rank = rank;
    rendezvous
        .connect(roster, rank, ControlLink.maker(), waiter)
        .forEach((peer, link) -> peers.put(peer, new Peer(peer, link, roster.size())));
  }

  @Override
  public int rank() {
    return rank;
  }

  @Override
  public int size() {
    return roster.size();
  }

  @Override
  public void send(int peer, byte[] letter) {
    if (letter.length > LIMIT) {
      throw new IllegalArgumentException(
          "A letter of %d bytes is over the limit of %d".formatted(letter.length, LIMIT));
    }
    peer(peer).link.send(new Message.Letter(letter));
  }

  @Override
  public byte[] receive(int peer, Waiter waiter) {
    Peer sender = peer(peer);
    waiter.and(this::check).until(() -> !sender.letters.isEmpty());
    return sender.letters.remove();
  }

  /**
   * Returns once every rank's task has started for this run. Run numbers rise, so giving up leaves
   * nothing behind that a later run could mistake.
   */
  public void confirm(long run, Waiter waiter) {
    peers().forEach(peer -> peer.link.send(new Message.Ready(run)));
    waiter.until(
        () -> {
          peers().forEach(peer -> peer.poll(true));
          boolean all = peers().stream().allMatch(peer -> peer.readyFor == run);
          if (!all) {
            checkKnown();
          }
          return all;
        });
  }

  /** The same, with a timeout whose error names the ranks that are missing. */
  public void confirm(long run, Duration timeout, Runnable checkCancelled) {
    Deadline deadline = Deadline.after(timeout);
    confirm(
        run,
        new Waiter(checkCancelled)
            .and(
                () -> {
                  if (deadline.hasPassed()) {
                    List<Integer> absent =
                        peers().stream()
                            .filter(peer -> peer.readyFor != run)
                            .map(peer -> peer.rank)
                            .toList();
                    throw fail(Diagnosis.timeout(this, "The start of the run", deadline, absent));
                  }
                }));
  }

  /** Lets this rank's reports say what holds up its backend. */
  public void reportTroubleOf(Backend backend) {
    trouble = backend::trouble;
  }

  /** Reads what has come, and throws if any rank has failed or died. */
  public void check() {
    peers().forEach(peer -> peer.poll(true));
    checkKnown();
  }

  /** Throws if this rank has already met a failure. Any thread may call this. */
  public void checkUsable() {
    Failure known = failure;
    if (known != null) {
      throw known.toException();
    }
  }

  public boolean hasFailed() {
    return failure != null;
  }

  /** Marks the communicator as failed, and tells the peers why. The first reason stands. */
  public void abort(Throwable error) {
    abort(Failure.of(error, roster.describe(rank)));
  }

  @Override
  public void close() {
    for (Peer peer : peers()) {
      peer.link.send(new Message.Goodbye());
      peer.link.close();
    }
  }

  /** Aborts, and returns what to throw. */
  LockstepException fail(Failure reason) {
    abort(reason);
    return Objects.requireNonNull(failure).toException();
  }

  /** Throws if what has been read so far shows a failure. A stated reason beats a silent death. */
  void checkKnown() {
    checkUsable();
    for (Peer peer : peers()) {
      if (peer.abort != null) {
        throw fail(peer.abort);
      }
    }
    for (Peer peer : peers()) {
      if (peer.end != null && !peer.saidGoodbye) {
        throw fail(Diagnosis.lost(roster, peer));
      }
    }
  }

  String trouble() {
    return trouble.get();
  }

  Roster roster() {
    return roster;
  }

  Peer peer(int other) {
    return Objects.requireNonNull(peers.get(other));
  }

  Collection<Peer> peers() {
    return peers.values();
  }

  FlightRecorder callsOf(int anyRank) {
    return anyRank == rank ? ownCalls : peer(anyRank).calls;
  }

  private void abort(Failure reason) {
    if (failure == null) {
      failure = reason;
      peers().forEach(peer -> peer.link.send(new Message.Abort(reason.kind(), reason.reason())));
    }
  }
}
