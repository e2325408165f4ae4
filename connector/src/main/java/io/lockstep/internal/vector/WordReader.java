package io.lockstep.internal.vector;

import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.block.SegmentWriter;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.internal.resident.RowReader;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/** Reads some of a row's numbers, which may not be null, as the bits of their own types. */
final class WordReader<T> implements RowReader<T> {
  private static final long serialVersionUID = 1L;

  /** A row's number as the bits of its type; null if it has none. */
  interface Field<T> extends Serializable {
    @Nullable Long word(T row);
  }

  private final DataType type;
  private final List<String> subjects;
  private final List<Field<T>> fields;
  private final long[] words;
  private transient @Nullable Region cells;
  private long rowsRead;

  /**
   * @param type that of the one field, or else {@code INT64}
   * @param subjects what errors call each field
   */
  WordReader(DataType type, List<String> subjects, List<Field<T>> fields) {
    this.type = type;
    this.subjects = subjects;
    this.fields = fields;
    words = new long[fields.size()];
  }

  @Override
  public DataType type() {
    return type;
  }

  @Override
  public int width(T row) {
    return words.length;
  }

  @Override
  public void write(T row, SegmentWriter writer) {
    for (int i = 0; i < words.length; i++) {
      Long word = fields.get(i).word(row);
      if (word == null) {
        throw new LockstepException(
            "%s has a null in row %d of partition %d, and a vector cannot hold one. Fill the nulls or filter them out, as with na().fill or na().drop."
                .formatted(subjects.get(i), rowsRead, TaskContext.getPartitionId()));
      }
      words[i] = word;
    }
    // A narrow value is in its word's low end, which comes first.
    cells = cells != null ? cells : Region.of(words).as(type).slice(0, words.length);
    writer.addDense(cells);
    rowsRead++;
  }
}
