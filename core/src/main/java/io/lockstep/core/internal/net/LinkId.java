package io.lockstep.core.internal.net;

import java.nio.ByteBuffer;

/** Names one connection of a roster: the two ranks, and which of their lanes it is. */
record LinkId(long attempt, int lowerRank, int higherRank, int lane) {
  static final int BYTES = Long.BYTES + 3 * Integer.BYTES;

  static LinkId readFrom(ByteBuffer in) {
    return new LinkId(in.getLong(), in.getInt(), in.getInt(), in.getInt());
  }

  ByteBuffer writeTo(ByteBuffer out) {
    return out.putLong(attempt).putInt(lowerRank).putInt(higherRank).putInt(lane);
  }
}
