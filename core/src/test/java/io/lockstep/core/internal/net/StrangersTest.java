package io.lockstep.core.internal.net;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.internal.comm.ThreadWorlds;
import io.lockstep.core.internal.util.Serialization;
import io.lockstep.core.testing.Mpi;
import io.lockstep.core.testing.Processes;
import io.lockstep.core.testing.ThreadRanks;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Field;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What someone without the secret gets from ranks that are starting on loopback. */
class StrangersTest {
  private final Queue<Socket> strangers = new ConcurrentLinkedQueue<>();

  @AfterEach
  void hangUp() {
    strangers.forEach(Sockets::discard);
  }

  @ParameterizedTest
  @ValueSource(strings = {"embedded", "mpi"})
  void noiseAHugeLengthAndSilenceAreDroppedAndTheJobGoesOn(String backend) throws IOException {
    ThreadWorlds.Starter real = backend.equals("mpi") ? mpi() : ThreadRanks.EMBEDDED;
    ThreadWorlds.Starter visited =
        (rendezvous, roster, bootstrap, memory, waiter) -> {
          visit(rendezvous.endpoint());
          return real.start(rendezvous, roster, bootstrap, memory, waiter);
        };

    try (var ranks = new ThreadRanks(2, 1, visited)) {
      ranks.check(
          comm -> assertThat(comm.allGather(new int[] {comm.rank()})).containsExactly(0, 1));

      assertThat(strangers).hasSize(8);
      for (Socket stranger : strangers) {
        assertThat(bytesUntilDropped(stranger)).isLessThanOrEqualTo(Handshake.NONCE_BYTES);
      }
    }
  }

  @Test
  void theSecretIsInNoCommandLineEnvironmentOrText() throws ReflectiveOperationException {
    ThreadWorlds.Starter real = mpi();
    var meeting = new AtomicReference<Rendezvous>();
    ThreadWorlds.Starter watched =
        (rendezvous, roster, bootstrap, memory, waiter) -> {
          meeting.set(rendezvous);
          return real.start(rendezvous, roster, bootstrap, memory, waiter);
        };

    try (var ranks = new ThreadRanks(2, 1, watched)) {
      ranks.check(comm -> comm.barrier());

      Object secret = field(meeting.get(), "secret");
      byte[] key = (byte[]) field(secret, "key");
      var visible = new StringBuilder(secret.toString());
      ProcessHandle.current()
          .descendants()
          .forEach(
              process ->
                  visible
                      .append(Processes.read(process, "cmdline"))
                      .append(Processes.read(process, "environ")));
      assertThat(visible.toString().contains("1.mailbox")).as("the helpers were read").isTrue();
      assertThat(
              List.of(
                  new String(key, ISO_8859_1),
                  Arrays.toString(key),
                  HexFormat.of().formatHex(key),
                  Base64.getEncoder().withoutPadding().encodeToString(key)))
          .noneMatch(visible.toString()::contains);
    }
  }

  private static ThreadWorlds.Starter mpi() {
    Mpi.require();
    return Mpi.starter();
  }

  private void visit(InetSocketAddress endpoint) {
    byte[] noise = new byte[4096];
    new Random(6).nextBytes(noise);
    byte[] hugeLength = ByteBuffer.allocate(4).putInt(Integer.MAX_VALUE).array();
    byte[] object = Serialization.toBytes(new long[100], "An object");
    for (byte[] words : List.of(noise, hugeLength, object, new byte[0])) {
      try {
        var stranger = new Socket(endpoint.getAddress(), endpoint.getPort());
        strangers.add(stranger);
        stranger.getOutputStream().write(words);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private static int bytesUntilDropped(Socket stranger) throws IOException {
    stranger.setSoTimeout(30_000);
    try {
      return stranger.getInputStream().readAllBytes().length;
    } catch (SocketException resetForUnreadBytes) {
      return 0;
    }
  }

  private static Object field(Object owner, String name) throws ReflectiveOperationException {
    Field field = owner.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return field.get(owner);
  }
}
