package io.lockstep.core.internal.block;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.Device;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.memory.Uploader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Turns one thread's rows into segments, in order. Rows gather on the heap until they make a
 * segment, which is then allocated at its exact size; on a GPU it uploads while the next one
 * gathers. Closing the writer frees whatever was not {@link #take taken}.
 */
public final class SegmentWriter implements AutoCloseable {
  private static final long SEGMENT_BYTES = 8 << 20;

  private final MemoryPool pool;
  private final String name;
  private final String origin;
  private final DataType type;
  private final int width;
  private final @Nullable Uploader uploader;
  private final List<Segment> finished = new ArrayList<>();
  private final List<Allocation> owned = new ArrayList<>();

  private final Gathered values;
  private final Gathered columns = new Gathered(DataType.INT32);
  private final Gathered rowStarts = new Gathered(DataType.INT32);
  private int rows;
  private long checksum;

  public SegmentWriter(MemoryPool pool, String name, String origin, DataType type, int width) {
    this.pool = pool;
    this.name = name;
    this.origin = origin;
    this.type = type;
    this.width = width;
    this.values = new Gathered(type);
    Device device = pool.device();
    this.uploader = device == null ? null : device.openUploader();
  }

  /** Adds a host region of this writer's type and width. */
  public void addDense(Region row) {
    if (isSparse()) {
      // Rows of both kinds often alternate. A segment for each would be tiny.
      int[] all = new int[width];
      Arrays.setAll(all, i -> i);
      addSparse(Region.of(all), row);
      return;
    }
    if (values.used + row.bytes() > SEGMENT_BYTES || rows == Integer.MAX_VALUE) {
      finishSegment();
    }
    values.add(row);
    rows++;
  }

  /** Adds a row's entries, whose {@code INT32} columns ascend. */
  public void addSparse(Region rowColumns, Region rowValues) {
    if (!isSparse() || values.used + rowValues.bytes() + rowStarts.used > SEGMENT_BYTES) {
      finishSegment();
      rowStarts.add(Elements.of(DataType.INT32, 0));
    }
    columns.add(rowColumns);
    values.add(rowValues);
    rowStarts.add(Elements.of(DataType.INT32, values.used / type.bytes()));
    rows++;
  }

  /** Tells, nearly always, whether two writers finished the same rows in the same order. */
  public long checksum() {
    return checksum;
  }

  /** How many segments are finished and not yet taken. */
  public int finishedCount() {
    return finished.size();
  }

  /** Makes a segment of the rows that have gathered, if any. */
  public void finishSegment() {
    if (rows > 0) {
      finished.add(
          isSparse()
              ? new Segment.Sparse(rows, width, store(rowStarts), store(columns), store(values))
              : new Segment.Dense(rows, width, store(values)));
      rows = 0;
    }
  }

  /** Hands the finished segments, whole, over to the caller. */
  public List<Segment> take() {
    if (uploader != null) {
      uploader.flush();
    }
    List<Segment> taken = List.copyOf(finished);
    finished.clear();
    owned.clear();
    return taken;
  }

  @Override
  public void close() {
    try {
      if (uploader != null) {
        uploader.close();
      }
    } finally {
      owned.forEach(Allocation::release);
    }
  }

  private boolean isSparse() {
    return rowStarts.used > 0;
  }

  private Allocation store(Gathered gathered) {
    checksum = gathered.checksum(checksum);
    Region source = gathered.drain();
    Allocation allocation = pool.allocate(name, origin, source.type(), source.length());
    owned.add(allocation);
    if (uploader == null || source.isEmpty()) {
      source.copyTo(allocation.region());
    } else {
      uploader.upload(source, allocation.region());
    }
    return allocation;
  }

  /** A growing run of elements on the heap. */
  private static final class Gathered {
    private final DataType type;
    private long[] words = {};
    private Region bytes = Region.of(words).as(DataType.INT8);
    private long used;

    Gathered(DataType type) {
      this.type = type;
    }

    void add(Region more) {
      long needed = used + more.bytes();
      if (needed > bytes.length()) {
        long capacity = Math.max(needed, Math.min(8 * needed, SEGMENT_BYTES));
        words = Arrays.copyOf(words, (int) (capacity / Long.BYTES + 1));
        bytes = Region.of(words).as(DataType.INT8);
      }
      more.copyTo(bytes.slice(used, more.bytes()));
      used = needed;
    }

    /** Fletcher's sums: two additions a word, so that loading hardly notices. */
    long checksum(long seed) {
      long sum = seed;
      long sumOfSums = 0;
      for (int i = 0, n = (int) ((used + Long.BYTES - 1) / Long.BYTES); i < n; i++) {
        sum += words[i] ^ (words[i] >>> 29);
        sumOfSums += sum;
      }
      return Long.rotateLeft(sumOfSums, 31) ^ sum;
    }

    Region drain() {
      Region all = bytes.slice(0, used).as(type);
      used = 0;
      return all;
    }
  }
}
