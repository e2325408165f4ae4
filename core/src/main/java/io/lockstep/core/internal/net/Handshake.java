package io.lockstep.core.internal.net;

import io.lockstep.core.internal.util.Waiter;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.security.MessageDigest;
import java.util.Arrays;

/**
 * Both ends of a socket prove that they know the secret, in three messages of fixed size:
 *
 * <ol>
 *   <li>the listener's <em>challenge</em>, a nonce;
 *   <li>the caller's <em>claim</em> (the link's id and a nonce), and its proof of both;
 *   <li>the listener's proof of both, in the other order.
 * </ol>
 */
final class Handshake {
  static final int NONCE_BYTES = 16;
  private static final int CLAIM_BYTES = LinkId.BYTES + NONCE_BYTES;
  static final int HELLO_BYTES = CLAIM_BYTES + Secret.PROOF_BYTES;
  private static final byte[] CALLER = {1};
  private static final byte[] LISTENER = {2};

  private Handshake() {}

  /** The caller's side, on a connected non-blocking channel. */
  static void call(SocketChannel channel, Secret secret, LinkId id, Waiter waiter)
      throws IOException {
    byte[] challenge = read(channel, NONCE_BYTES, waiter);
    byte[] claim =
        id.writeTo(ByteBuffer.allocate(CLAIM_BYTES)).put(Secret.randomBytes(NONCE_BYTES)).array();
    write(
        channel,
        ByteBuffer.allocate(HELLO_BYTES)
            .put(claim)
            .put(secret.prove(CALLER, challenge, claim))
            .array());
    byte[] proof = read(channel, Secret.PROOF_BYTES, waiter);
    if (!MessageDigest.isEqual(proof, secret.prove(LISTENER, claim, challenge))) {
      throw new IOException("the listener does not know this communicator's secret");
    }
  }

  /** The listener's side, once the caller's whole hello is in. Returns the link that it proved. */
  static LinkId answer(SocketChannel channel, Secret secret, byte[] challenge, byte[] hello)
      throws IOException {
    byte[] claim = Arrays.copyOf(hello, CLAIM_BYTES);
    byte[] proof = Arrays.copyOfRange(hello, CLAIM_BYTES, HELLO_BYTES);
    if (!MessageDigest.isEqual(proof, secret.prove(CALLER, challenge, claim))) {
      throw new IOException("the caller does not know this communicator's secret");
    }
    write(channel, secret.prove(LISTENER, claim, challenge));
    return LinkId.readFrom(ByteBuffer.wrap(claim));
  }

  /** A new socket's buffer always has room for these few bytes. */
  static void write(SocketChannel channel, byte[] bytes) throws IOException {
    if (channel.write(ByteBuffer.wrap(bytes)) < bytes.length) {
      throw new IOException("the socket took only part of the handshake");
    }
  }

  private static byte[] read(SocketChannel channel, int count, Waiter waiter) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(count);
    while (channel.read(bytes) >= 0) {
      if (!bytes.hasRemaining()) {
        return bytes.array();
      }
      waiter.idle();
    }
    throw new EOFException("the listener hung up during the handshake");
  }
}
