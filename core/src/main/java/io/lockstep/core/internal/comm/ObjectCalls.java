package io.lockstep.core.internal.comm;

import io.lockstep.core.internal.backend.Movements;
import io.lockstep.core.internal.backend.Wire;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.util.Serialization;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The collectives on serializable objects. Their bodies return bytes: a size that has come from a
 * peer is bounded before use, and nothing is deserialized until the ranks are known to agree.
 */
record ObjectCalls(Group group, Arguments check) {
  private static final int MAX_BYTES = 16 << 20;

  Call<List<byte[]>> broadcast(@Nullable Serializable value, int root) {
    check.rank("root", root);
    byte[] own = group.rank() == root ? serialize(value) : new byte[0];
    return call(
        "broadcastObject(root " + root + ")",
        wire -> {
          long[] size = {own.length};
          new Movements(wire).broadcast(Region.of(size), root);
          byte[] bytes = Arrays.copyOf(own, bounded(size[0]));
          new Movements(wire).broadcast(Region.of(bytes), root);
          return List.of(bytes);
        });
  }

  Call<List<byte[]>> allGather(Serializable value) {
    byte[] own = serialize(value);
    return call(
        "allGatherObjects()",
        wire -> {
          List<byte[]> all =
              Arrays.stream(allGather(wire, own.length))
                  .mapToObj(size -> new byte[bounded(size)])
                  .toList();
          new Movements(wire).allGather(Region.of(own), all.stream().map(Region::of).toList());
          return all;
        });
  }

  /** One number from each rank. */
  static long[] allGather(Wire wire, long value) {
    long[] all = new long[wire.size()];
    List<Region> parts = new ArrayList<>();
    for (int r = 0; r < all.length; r++) {
      parts.add(Region.of(all).slice(r, 1));
    }
    new Movements(wire).allGather(Region.of(new long[] {value}), parts);
    return all;
  }

  static <T> List<T> deserialize(List<byte[]> serialized) {
    List<T> values = new ArrayList<>();
    serialized.forEach(bytes -> values.add(Serialization.fromBytes(bytes)));
    return Collections.unmodifiableList(values);
  }

  private byte[] serialize(@Nullable Serializable value) {
    byte[] bytes = Serialization.toBytes(value, "value");
    if (bytes.length > MAX_BYTES) {
      throw check.refusal(
          "value takes %,d bytes serialized, and the limit is %,d. Send large data in a buffer.",
          bytes.length, MAX_BYTES);
    }
    return bytes;
  }

  /** Only ranks that disagree can produce a size out of range, and that call fails anyway. */
  private static int bounded(long size) {
    return size < 0 || size > MAX_BYTES ? 0 : (int) size;
  }

  private Call<List<byte[]>> call(String text, Function<Wire, List<byte[]>> body) {
    return new Call<>(text, group.withAll(peer -> text), body);
  }
}
