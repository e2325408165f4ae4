package io.lockstep.core.internal.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.core.internal.util.Waiter;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class RendezvousTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  private final Secret secret = new Secret();
  @AutoClose private final Rendezvous listening = new Rendezvous(secret, LOOPBACK);

  @Test
  void strangersAreDroppedAndDoNotHoldUpAPeer() throws IOException {
    try (var silent = new Socket(LOOPBACK, listening.endpoint().getPort());
        var noisy = new Socket(LOOPBACK, listening.endpoint().getPort());
        var peer = new Rendezvous(secret, LOOPBACK)) {
      noisy.getOutputStream().write(new byte[Handshake.HELLO_BYTES]);

      assertThat(noisy.getInputStream().readAllBytes()).hasSize(Handshake.NONCE_BYTES);
      try (SocketChannel dialled = connect(peer, peer, 1);
          SocketChannel accepted = connect(listening, peer, 0)) {
        assertThat(accepted.getRemoteAddress())
            .isEqualTo(dialled.getLocalAddress())
            .isNotEqualTo(silent.getLocalSocketAddress());
      }
    }
  }

  @Test
  void anotherSecretIsTurnedAwayAndTheErrorNamesBothEnds() {
    try (var other = new Rendezvous(new Secret(), LOOPBACK)) {
      assertThatThrownBy(() -> connect(other, other, 1))
          .hasMessageContainingAll(
              "rank 1 (second) to rank 0 (first)", "hung up", "spark.lockstep.network.interface");
    }
  }

  private SocketChannel connect(Rendezvous own, Rendezvous second, int rank) {
    var roster =
        new Roster(
            1,
            List.of(
                new Member("first", listening.endpoint()),
                new Member("second", second.endpoint())));
    var maker =
        new Rendezvous.LinkMaker<SocketChannel>(Rendezvous.Lane.DATA, socket -> socket, List::of);
    return own.connect(
            roster, rank, maker, Waiter.limitedTo(Duration.ofSeconds(10), deadline -> "too slow"))
        .get(1 - rank);
  }
}
