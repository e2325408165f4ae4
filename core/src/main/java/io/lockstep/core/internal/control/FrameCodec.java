package io.lockstep.core.internal.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Messages as bytes: a length, a tag, and the fields, each string or list after its own length. The
 * decoder never allocates more than a frame holds.
 */
final class FrameCodec {
  /** The most bytes in a frame, its length included. */
  static final int MAX_BYTES = 64 << 10;

  /** Longer text is cut, so that any message fits in a frame. */
  private static final int MAX_CHARS = 6000;

  private static final byte SIGNATURE = 1;
  private static final byte READY = 2;
  private static final byte STALLED = 3;
  private static final byte ABORT = 4;
  private static final byte LETTER = 5;
  private static final byte GOODBYE = 6;

  private FrameCodec() {}

  /** Appends one frame. {@code out} must have {@link #MAX_BYTES} left. */
  static void encode(Message message, ByteBuffer out) {
    int start = out.position();
    out.putInt(0);
    if (message instanceof Message.Signature signature) {
      putText(out.put(SIGNATURE), signature.key());
      putCall(out, signature.call());
    } else if (message instanceof Message.Ready ready) {
      out.put(READY).putLong(ready.run());
    } else if (message instanceof Message.Stalled stalled) {
      putCall(out.put(STALLED), stalled.call());
      putLongs(out, stalled.sent());
      putLongs(out, stalled.awaited());
      putText(out, stalled.trouble());
    } else if (message instanceof Message.Abort abort) {
      putText(out.put(ABORT), abort.kind().name());
      putText(out, abort.reason());
    } else if (message instanceof Message.Letter letter) {
      out.put(LETTER).putInt(letter.bytes().length).put(letter.bytes());
    } else {
      out.put(GOODBYE);
    }
    out.putInt(start, out.position() - start - Integer.BYTES);
  }

  /** Takes one frame off {@code in}; or returns null, taking nothing, if it is not all there. */
  static @Nullable Message decode(ByteBuffer in) throws ProtocolException {
    if (in.remaining() < Integer.BYTES) {
      return null;
    }
    int length = in.getInt(in.position());
    if (length < 1 || length > MAX_BYTES - Integer.BYTES) {
      throw new ProtocolException("it sent a frame of " + length + " bytes");
    }
    if (in.remaining() - Integer.BYTES < length) {
      return null;
    }
    ByteBuffer frame = in.slice(in.position() + Integer.BYTES, length);
    in.position(in.position() + Integer.BYTES + length);
    try {
      Message message = fields(frame);
      if (frame.hasRemaining()) {
        throw new ProtocolException("it sent a frame with bytes to spare");
      }
      return message;
    } catch (BufferUnderflowException | IllegalArgumentException e) {
      throw new ProtocolException("it sent a malformed frame");
    }
  }

  private static Message fields(ByteBuffer in) {
    return switch (in.get()) {
      case SIGNATURE -> new Message.Signature(text(in), call(in));
      case READY -> new Message.Ready(in.getLong());
      case STALLED -> new Message.Stalled(call(in), longs(in), longs(in), text(in));
      case ABORT -> new Message.Abort(Failure.Kind.valueOf(text(in)), text(in));
      case LETTER -> new Message.Letter(bytes(in));
      case GOODBYE -> new Message.Goodbye();
      default -> throw new IllegalArgumentException("unknown tag");
    };
  }

  private static void putCall(ByteBuffer out, CallNote call) {
    putText(out.putLong(call.number()), call.text());
    putText(out, call.site());
  }

  private static CallNote call(ByteBuffer in) {
    return new CallNote(in.getLong(), text(in), text(in));
  }

  private static void putText(ByteBuffer out, String text) {
    byte[] bytes = text.substring(0, Math.min(text.length(), MAX_CHARS)).getBytes(UTF_8);
    out.putInt(bytes.length).put(bytes);
  }

  private static String text(ByteBuffer in) {
    return new String(bytes(in), UTF_8);
  }

  private static void putLongs(ByteBuffer out, List<Long> values) {
    out.putInt(values.size());
    values.forEach(out::putLong);
  }

  private static List<Long> longs(ByteBuffer in) {
    List<Long> values = new ArrayList<>();
    for (int left = count(in); left > 0; left--) {
      values.add(in.getLong());
    }
    return values;
  }

  private static byte[] bytes(ByteBuffer in) {
    byte[] bytes = new byte[count(in)];
    in.get(bytes);
    return bytes;
  }

  private static int count(ByteBuffer in) {
    int count = in.getInt();
    if (count < 0 || count > in.remaining()) {
      throw new BufferUnderflowException();
    }
    return count;
  }
}
