package io.lockstep.internal.tools.input;

import java.io.Serializable;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/** How the lines of a text format become cells. The driver learns it, and the tasks apply it. */
interface TextLayout extends Serializable {
  /** The names of the columns, trimmed; empty for one that has none. */
  List<String> names();

  /** Whether the format tells an empty text from no value. */
  boolean hasNulls();

  /** The way back from the texts of records to their cells. */
  Original original(Supplier<Dataset<Row>> rows, List<InputColumn> columns, Cells cells);

  /** The records of a file, from its first line; {@code cutShort} if only a head is given. */
  Records fromStart(Lines lines, boolean cutShort);

  /** The records of a split that starts further down. */
  Records fromMiddle(Lines lines);

  /** Whether the file can be cut into splits of this many bytes. */
  boolean splitsAt(long bytes);

  /** A stream of records. */
  interface Records {
    /** A cell for each column; null at the end. Only a format with nulls has null cells. */
    @Nullable String @Nullable [] next();
  }
}
