package io.lockstep.core.internal.control;

import java.io.IOException;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** Another rank, as far as its messages have told. */
final class Peer {
  final int rank;
  final ControlLink link;
  private final int ranks;
  final Queue<Message.Signature> signatures = new ArrayDeque<>();
  final Queue<byte[]> letters = new ArrayDeque<>();
  final FlightRecorder calls = new FlightRecorder();

  long signaturesSent;
  long signaturesMatched;
  long readyFor = Long.MIN_VALUE;
  long lastHeardNanos = System.nanoTime();
  Message.@Nullable Stalled stalled;
  @Nullable Failure abort;
  boolean saidGoodbye;

  /** Why its stream ended, once it has. */
  @Nullable String end;

  Peer(int rank, ControlLink link, int ranks) {
    this.ranks = ranks;
    this.rank = rank;
    this.link = link;
  }

  /** Files what has come. With {@code all} false, it stops at the first signature. */
  void poll(boolean all) {
    try {
      while (end == null && (all || signatures.isEmpty())) {
        Message message = link.poll();
        if (message == null) {
          return;
        }
        file(message);
      }
    } catch (IOException e) {
      end = String.valueOf(e.getMessage());
    }
  }

  private void file(Message message) throws ProtocolException {
    lastHeardNanos = System.nanoTime();
    if (message instanceof Message.Signature signature) {
      signatures.add(signature);
      calls.add(signature.call());
    } else if (message instanceof Message.Ready ready) {
      readyFor = ready.run();
    } else if (message instanceof Message.Stalled report) {
      if (report.sent().size() != ranks || report.awaited().size() != ranks) {
        throw new ProtocolException("it sent a frame about another number of ranks");
      }
      stalled = report;
      calls.add(report.call());
    } else if (message instanceof Message.Abort failure) {
      abort = new Failure(failure.kind(), failure.reason());
    } else if (message instanceof Message.Letter letter) {
      letters.add(letter.bytes());
    } else {
      saidGoodbye = true;
    }
  }
}
