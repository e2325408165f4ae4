package io.lockstep.core.internal.control;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

class FrameCodecTest {
  @Provide
  Arbitrary<Message> messages() {
    var call = new CallNote(3, "barrier()", "Übung.java:1");
    return Arbitraries.of(
        new Message.Signature("key", call),
        new Message.Ready(7),
        new Message.Stalled(call, List.of(1L, 2L), List.of(0L, 3L), "stopped"),
        new Message.Abort(Failure.Kind.LOST, "gone"),
        new Message.Goodbye());
  }

  @Property(seed = "1")
  void aFrameIsTakenOnlyOnceItIsWhole(@ForAll("messages") Message message)
      throws ProtocolException {
    ByteBuffer frame = encode(message);

    for (int length = 0; length < frame.limit(); length++) {
      assertThat(FrameCodec.decode(frame.slice(0, length))).isNull();
    }
    assertThat(FrameCodec.decode(frame)).isEqualTo(message);
  }

  @Property(seed = "1", tries = 3000)
  void aDamagedFrameIsRefusedOrReadWithinItsBounds(
      @ForAll("messages") Message message,
      @ForAll @IntRange(max = 200) int at,
      @ForAll byte value) {
    ByteBuffer frame = encode(message);
    frame.put(at % frame.limit(), value);

    try {
      Message decoded = FrameCodec.decode(frame);
      assertThat(frame.position()).isEqualTo(decoded == null ? 0 : Integer.BYTES + frame.getInt(0));
    } catch (ProtocolException refused) {
      assertThat(refused).hasMessageContaining("frame");
    }
  }

  @Example
  void aHugeLengthIsRefusedBeforeAnythingIsAllocated() {
    assertThatThrownBy(() -> FrameCodec.decode(ByteBuffer.allocate(4).putInt(0, Integer.MAX_VALUE)))
        .isInstanceOf(ProtocolException.class);
  }

  @Example
  void theLongestReasonStillFits() throws ProtocolException {
    assertThat(
            FrameCodec.decode(encode(new Message.Abort(Failure.Kind.ABORTED, "€".repeat(100_000)))))
        .isInstanceOf(Message.Abort.class);
  }

  private static ByteBuffer encode(Message message) {
    ByteBuffer frame = ByteBuffer.allocate(FrameCodec.MAX_BYTES);
    FrameCodec.encode(message, frame);
    return frame.flip();
  }
}
