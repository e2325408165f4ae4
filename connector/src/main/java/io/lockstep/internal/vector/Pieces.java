package io.lockstep.internal.vector;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.Region;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A column of unknown length, kept in pieces until it is whole. For one thread. */
final class Pieces implements AutoCloseable {
  private static final int PIECE = 1 << 16;

  private final MemoryPool pool;
  private final DataType type;
  private final List<Allocation> pieces = new ArrayList<>();
  private long[] words = new long[0];
  private int count;

  Pieces(MemoryPool pool, DataType type) {
    this.pool = pool;
    this.type = type;
  }

  /** Adds an element, given as its bits. */
  void add(long word) {
    if (count == words.length) {
      finish();
      words = new long[PIECE];
    }
    words[count++] = word;
  }

  void finish() {
    if (count > 0) {
      Object array =
          type.bytes() == Long.BYTES
              ? words
              : Arrays.stream(words, 0, count).mapToInt(word -> (int) word).toArray();
      Allocation piece = pool.allocate("rows of a vector", "DistributedVector", type, count);
      pieces.add(piece);
      Region.of(array).as(type).slice(0, count).copyTo(piece.region());
    }
    words = new long[0];
    count = 0;
  }

  /** Moves the elements to the start of the target, and returns the rest of that. */
  Region moveTo(Region target) {
    Region rest = target;
    for (Allocation piece : pieces) {
      try (var unused = piece.use("a load")) {
        piece.region().copyTo(rest);
      }
      rest = rest.piece(piece.region().length(), Long.MAX_VALUE);
      piece.release();
    }
    return rest;
  }

  @Override
  public void close() {
    pieces.forEach(Allocation::release);
  }
}
