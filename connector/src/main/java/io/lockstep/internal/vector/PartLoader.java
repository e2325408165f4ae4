package io.lockstep.internal.vector;

import io.lockstep.barrier.internal.data.Loader;
import io.lockstep.barrier.internal.executor.Holding;
import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.Placement;
import io.lockstep.core.internal.memory.MemoryPool;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/**
 * Reads one partition's values, and their indices if there are any. Values that are yet to be put
 * in order wait on the host. The values of several columns are stored row after row.
 */
record PartLoader<T>(
    DataType type, List<Column<T>> fields, @Nullable String indexColumn, Field<T> index)
    implements Loader<T, PartLoader.Summary> {
  /** A row's number as the bits of its type; null if it has none. */
  interface Field<T> extends Serializable {
    @Nullable Long word(T row);
  }

  /**
   * @param subject what errors call the values
   */
  record Column<T>(String subject, Field<T> value) implements Serializable {}

  /**
   * The checksum is a sum over the rows, so that of indexed rows does not depend on their order.
   */
  record Summary(long count, long checksum, long leastIndex, long greatestIndex)
      implements Serializable {
    static final Summary EMPTY = new Summary(0, 0, Long.MAX_VALUE, Long.MIN_VALUE);

    Summary plus(Summary other) {
      return new Summary(
          count + other.count,
          checksum + other.checksum,
          Math.min(leastIndex, other.leastIndex),
          Math.max(greatestIndex, other.greatestIndex));
    }
  }

  /** What a partition leaves with a rank. */
  record Columns(Pieces values, Pieces indices) implements Holding {
    @Override
    public void close() {
      values.close();
      indices.close();
    }
  }

  @Override
  public Part<Summary> load(Iterator<T> rows, Rank rank) {
    MemoryPool pool = indexColumn == null ? rank.pool() : rank.memory().pool(Placement.HOST);
    var columns = new Columns(new Pieces(pool, type), new Pieces(pool, DataType.INT64));
    try {
      return new Part<>(columns, read(rows, columns));
    } catch (RuntimeException | Error e) {
      columns.close();
      throw e;
    }
  }

  private Summary read(Iterator<T> rows, Columns columns) {
    TaskContext task = TaskContext.get();
    long count = 0;
    long checksum = 0;
    long least = Long.MAX_VALUE;
    long greatest = Long.MIN_VALUE;
    for (long number = 0; rows.hasNext(); number++) {
      T row = rows.next();
      for (int i = 0; i < fields.size(); i++) {
        Long word = fields.get(i).value().word(row);
        if (word == null) {
          throw nullAt(fields.get(i).subject(), number);
        }
        long place = count++;
        if (indexColumn != null) {
          Long given = index.word(row);
          if (given == null) {
            throw nullAt("Column '%s'".formatted(indexColumn), number);
          }
          place = given;
          columns.indices().add(place);
        }
        columns.values().add(word);
        checksum += hash(word + hash(place));
        least = Math.min(least, place);
        greatest = Math.max(greatest, place);
      }
      task.killTaskIfInterrupted();
    }
    columns.values().finish();
    columns.indices().finish();
    return new Summary(count, checksum, least, greatest);
  }

  private static long hash(long word) {
    return new SplittableRandom(word).nextLong();
  }

  private static LockstepException nullAt(String subject, long row) {
    return new LockstepException(
        "%s has a null in row %d of partition %d, and a vector cannot hold one. Fill the nulls or filter them out, as with na().fill or na().drop."
            .formatted(subject, row, TaskContext.getPartitionId()));
  }
}
