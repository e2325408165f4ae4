package io.lockstep.internal.matrix;

import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.block.SegmentWriter;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.internal.SizeLimitException;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;

/**
 * Reads one partition into segments.
 *
 * @param origin the user's line that asked for the load
 */
record SegmentReader(String name, String origin, RowReader reader) implements Serializable {
  /** One row must fit in a Java array, and so must twice its width in statistics. */
  private static final int MAX_WIDTH = 1 << 27;

  /**
   * Hands the segments to {@code sink}, which then owns them, {@code batch} at a time and the rest
   * at the end. Each batch waits for its uploads, so a larger one overlaps more with the reading.
   */
  Shape read(Iterator<InternalRow> rows, MemoryPool pool, int batch, Consumer<List<Segment>> sink) {
    while (rows.hasNext()) {
      InternalRow first = rows.next();
      int width = reader.width(first);
      if (width > MAX_WIDTH) {
        throw new SizeLimitException(
            "Column '%s' has a vector of length %,d, and the limit is %,d. Use fewer features."
                .formatted(name, width, MAX_WIDTH));
      }
      if (width != RowReader.NULL) {
        try (var writer = new SegmentWriter(pool, "matrix " + name, origin, reader.type(), width)) {
          reader.write(first, writer);
          long count = 1 + readRest(rows, width, writer, batch, sink);
          writer.finishSegment();
          sink.accept(writer.take());
          return new Shape(count, width, writer.checksum());
        }
      }
    }
    return new Shape(0, 0, 0);
  }

  private long readRest(
      Iterator<InternalRow> rows,
      int width,
      SegmentWriter writer,
      int batch,
      Consumer<List<Segment>> sink) {
    TaskContext task = TaskContext.get();
    long count = 0;
    while (rows.hasNext()) {
      InternalRow row = rows.next();
      int length = reader.width(row);
      if (length == width) {
        reader.write(row, writer);
        count++;
      } else if (length != RowReader.NULL) {
        throw Shape.ragged(name, width, length);
      }
      if (writer.finishedCount() >= batch) {
        sink.accept(writer.take());
      }
      task.killTaskIfInterrupted();
    }
    return count;
  }
}
