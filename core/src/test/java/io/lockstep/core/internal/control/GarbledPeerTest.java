package io.lockstep.core.internal.control;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lockstep.core.CollectiveMismatchException;
import io.lockstep.core.CommunicatorAbortedException;
import io.lockstep.core.RankLostException;
import io.lockstep.core.internal.net.Member;
import io.lockstep.core.internal.net.Rendezvous;
import io.lockstep.core.internal.net.Roster;
import io.lockstep.core.internal.net.Secret;
import io.lockstep.core.internal.util.Waiter;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/**
 * Fuzzes a real socket, from a peer that knows the secret to the call that reads its frames. For a
 * longer run, set {@code -Dfuzz.streams}.
 */
class GarbledPeerTest {
  private static final CallNote CALL = new CallNote(1, "barrier()", "Trainer.java:88");
  private static final Duration LIMIT = Duration.ofSeconds(30);

  private final Secret secret = new Secret();

  @AutoClose
  private final Rendezvous own = new Rendezvous(secret, InetAddress.getLoopbackAddress());

  @AutoClose
  private final Rendezvous other = new Rendezvous(secret, InetAddress.getLoopbackAddress());

  private long attempts;

  @Test
  void anyStreamEndsACallInAResultOrADiagnosis() throws IOException {
    Set<Class<?>> allowed =
        Set.of(
            RankLostException.class,
            CollectiveMismatchException.class,
            CommunicatorAbortedException.class);
    Set<String> ends = new TreeSet<>();
    for (int seed = 0; seed < Integer.getInteger("fuzz.streams", 300); seed++) {
      Throwable error = callAfter(garbled(new Random(seed)));

      assertThat(error == null || allowed.contains(error.getClass()))
          .as("seed %d ended in %s", seed, error)
          .isTrue();
      ends.add(error == null ? "a result" : error.getClass().getSimpleName());
    }
    assertThat(ends).hasSize(allowed.size() + 1);
  }

  /** The search for a deadlock indexes these lists by rank. */
  @Test
  void aReportOnAnotherNumberOfRanksIsRefused() throws IOException {
    assertThat(callAfter(frames(List.of(new Message.Stalled(CALL, List.of(), List.of(), "")))))
        .isInstanceOf(RankLostException.class)
        .hasMessageContainingAll("rank 1 (other)", "another number of ranks");
  }

  @Test
  void aHugeLengthEndsTheCall() throws IOException {
    assertThat(callAfter(ByteBuffer.allocate(4).putInt(0, Integer.MAX_VALUE)))
        .isInstanceOf(RankLostException.class)
        .hasMessageContaining("a frame of 2147483647 bytes");
  }

  /** What rank 0's call throws after rank 1 has sent these bytes and nothing more. */
  private Throwable callAfter(ByteBuffer stream) throws IOException {
    var roster =
        new Roster(
            ++attempts,
            List.of(new Member("own", own.endpoint()), new Member("other", other.endpoint())));
    var bare =
        new Rendezvous.LinkMaker<SocketChannel>(Rendezvous.Lane.CONTROL, link -> link, List::of);
    Waiter waiter = Waiter.limitedTo(LIMIT, deadline -> "Not connected in " + deadline);
    try (SocketChannel socket = other.connect(roster, 1, bare, waiter).get(0);
        var channel = new ControlChannel(own, roster, 0, waiter)) {
      socket.write(stream);
      socket.shutdownOutput();
      Peer peer = channel.peer(1);
      waiter.until(
          () -> {
            peer.poll(true);
            return peer.end != null;
          });
      return catchThrowable(
          () -> {
            WaitCycle.through(
                channel, new Message.Stalled(CALL, List.of(0L, 1L), List.of(0L, 1L), ""));
            new Agreement(channel, CALL, List.of(new Expectation(1, "key", "key")), LIMIT, () -> {})
                .run(unused -> true);
          });
    }
  }

  /** Some frames in a random order, with bytes changed, lengths replaced and the end cut off. */
  private static ByteBuffer garbled(Random random) {
    List<Long> counts = Collections.nCopies(random.nextInt(4), (long) random.nextInt(3));
    List<Message> messages =
        new ArrayList<>(
            List.of(
                new Message.Signature(random.nextBoolean() ? "key" : "%s", CALL),
                new Message.Ready(random.nextLong()),
                new Message.Stalled(new CallNote(-1, "", "%n"), counts, counts, "stopped"),
                new Message.Abort(Failure.Kind.ABORTED, "100%"),
                new Message.Letter(new byte[random.nextInt(9)]),
                new Message.Goodbye()));
    Collections.shuffle(messages, random);
    ByteBuffer stream = frames(messages.subList(0, 1 + random.nextInt(messages.size())));
    int[] lengths = {-1, 0, 1, FrameCodec.MAX_BYTES, Integer.MAX_VALUE, Integer.MIN_VALUE};
    for (int changes = random.nextInt(4); changes > 0; changes--) {
      int at = random.nextInt(stream.limit() - 3);
      if (random.nextBoolean()) {
        stream.put(at + 3, (byte) random.nextInt());
      } else {
        stream.putInt(at, lengths[random.nextInt(lengths.length)]);
      }
    }
    return random.nextInt(8) == 0 ? stream.limit(random.nextInt(stream.limit())) : stream;
  }

  private static ByteBuffer frames(List<Message> messages) {
    ByteBuffer stream = ByteBuffer.allocate(2 * FrameCodec.MAX_BYTES);
    messages.forEach(message -> FrameCodec.encode(message, stream));
    return stream.flip();
  }
}
