package io.lockstep.internal.input;

import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How the lines of a text format become cells. The driver learns it, and the tasks apply it. */
interface Layout extends Serializable {
  /** The names of the columns. */
  List<String> names();

  /** The records of a file, from its first line; {@code cutShort} if only a head is given. */
  Records fromStart(Lines lines, boolean cutShort);

  /** The records of a split that starts further down. */
  Records fromMiddle(Lines lines);

  /** Whether the file can be cut into splits of this many bytes. */
  boolean splitsAt(long bytes);

  /** A stream of records. */
  interface Records {
    /** One trimmed cell for each column, empty where there is none; null at the end. */
    String @Nullable [] next();
  }
}
