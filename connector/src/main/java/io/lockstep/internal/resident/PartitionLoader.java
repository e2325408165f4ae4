package io.lockstep.internal.resident;

import io.lockstep.barrier.internal.data.Loader;
import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.Placement;
import io.lockstep.core.internal.block.SegmentWriter;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.internal.SizeLimitException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/**
 * Reads one partition into segments.
 *
 * @param name the source's column, as errors call it
 * @param buffers what the rank calls the memory, and {@code origin} the user's line that asked for
 *     it
 * @param skipsNulls whether a null row is left out, or else an error
 * @param onHost whether the values wait on the host even where the rank has a GPU
 * @param unordered whether the rows may come in another order when they are read again
 */
public record PartitionLoader<T>(
    String name,
    String buffers,
    String origin,
    RowReader<T> values,
    @Nullable RowReader<T> ids,
    @Nullable RowReader<T> labels,
    boolean skipsNulls,
    boolean onHost,
    boolean unordered)
    implements Loader<T, Shape> {
  /** One row must fit in a Java array, and so must twice its width in statistics. */
  private static final int MAX_WIDTH = 1 << 27;

  @Override
  public Part<Shape> load(Iterator<T> rows, Rank rank) {
    List<Rows> batches = new ArrayList<>();
    try {
      Shape shape = read(rows, rank, Integer.MAX_VALUE, batches::add);
      return new Part<>(Rows.join(batches), shape);
    } catch (RuntimeException | Error e) {
      batches.forEach(Rows::close);
      throw e;
    }
  }

  /**
   * Hands the rows to {@code sink}, which then owns them, {@code batch} segments of values at a
   * time and the rest at the end. Each batch waits for its uploads, so a larger one overlaps more
   * with the reading.
   */
  public Shape read(Iterator<T> rows, Rank rank, int batch, Consumer<Rows> sink) {
    TaskContext task = TaskContext.get();
    MemoryPool host = rank.memory().pool(Placement.HOST);
    long count = 0;
    int width = 0;
    long contents = 0;
    try (var cells = new ColumnWriter<>(values, onHost ? host : rank.pool(), buffers, origin);
        var idWords = new ColumnWriter<>(ids, host, "ids of " + name, origin);
        var labelCells = new ColumnWriter<>(labels, host, "labels of " + name, origin)) {
      while (rows.hasNext()) {
        T row = rows.next();
        int length = values.width(row);
        if (length != RowReader.NULL) {
          width = count++ == 0 ? checked(length) : width;
          if (length != width) {
            throw Shape.ragged(name, width, length);
          }
          idWords.add(row);
          labelCells.add(row);
          if (cells.add(row) >= batch) {
            sink.accept(new Rows(cells.take(), idWords.take(), labelCells.take()));
          }
          contents += unordered ? new SplittableRandom(row.hashCode()).nextLong() : 0;
        } else if (!skipsNulls) {
          throw new LockstepException(
              "Column '%s' is null in some rows. Filter them out with isNotNull.".formatted(name));
        }
        task.killTaskIfInterrupted();
      }
      long checksum = 31 * (31 * cells.finish() + idWords.finish()) + labelCells.finish();
      sink.accept(new Rows(cells.take(), idWords.take(), labelCells.take()));
      return new Shape(count, width, checksum, contents);
    }
  }

  private int checked(int width) {
    if (width > MAX_WIDTH) {
      throw new SizeLimitException(
          "Column '%s' has a vector of length %,d, and the limit is %,d. Use fewer features."
              .formatted(name, width, MAX_WIDTH));
    }
    return width;
  }

  /** What one reader gives, if there is one. The first row decides the width. */
  private static final class ColumnWriter<T> implements AutoCloseable {
    private final @Nullable RowReader<T> reader;
    private final BiFunction<DataType, Integer, SegmentWriter> open;
    private @Nullable SegmentWriter writer;

    ColumnWriter(@Nullable RowReader<T> reader, MemoryPool pool, String name, String origin) {
      this.reader = reader;
      open = (type, width) -> new SegmentWriter(pool, name, origin, type, width);
    }

    /** Returns how many segments are ready to be taken. */
    int add(T row) {
      if (reader == null) {
        return 0;
      } else if (writer == null) {
        writer = open.apply(reader.type(), reader.width(row));
      }
      reader.write(row, writer);
      return writer.finishedCount();
    }

    /** Ends the last segment, and returns the checksum of all. */
    long finish() {
      if (writer == null) {
        return 0;
      }
      writer.finishSegment();
      return writer.checksum();
    }

    Segments take() {
      return new Segments(writer == null ? List.of() : writer.take());
    }

    @Override
    public void close() {
      if (writer != null) {
        writer.close();
      }
    }
  }
}
