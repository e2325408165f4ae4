package io.lockstep.internal.tools.input;

import io.lockstep.core.LockstepException;
import java.util.Iterator;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The lines of a file or of one split of it, numbered from 1 so that errors can name them. */
final class Lines {
  private final String file;
  private final Iterator<String> source;
  private final boolean assumedUtf8;
  private long count;
  private long recordStart;
  private @Nullable String record;

  Lines(String file, Iterator<String> source, boolean assumedUtf8) {
    this.file = file;
    this.source = source;
    this.assumedUtf8 = assumedUtf8;
  }

  /** The next line, as the start of a record; null at the end. */
  @Nullable String next() {
    recordStart = count + 1;
    record = continuation();
    return record;
  }

  /** The text of the current record. */
  String record() {
    return Objects.requireNonNull(record);
  }

  /** Notes the whole text of a record that spans lines. */
  void joined(String text) {
    record = text;
  }

  /** The next line, as a part of the current record; null at the end. */
  @Nullable String continuation() {
    if (!source.hasNext()) {
      return null;
    }
    String line = source.next();
    count++;
    if (assumedUtf8 && line.indexOf('\ufffd') >= 0) {
      throw error(
          "this is not UTF-8 text. Pass --encoding, such as windows-1252 or UTF-16, or --format if"
              + " the file is not text.");
    }
    return count == 1 && line.startsWith("\ufeff") ? line.substring(1) : line;
  }

  /** Passes over some lines, and says whether there were that many. */
  boolean skip(long lines) {
    for (long i = 0; i < lines; i++) {
      if (next() == null) {
        return false;
      }
    }
    return true;
  }

  /** The number of the line on which the current record starts. */
  long number() {
    return recordStart;
  }

  LockstepException error(String problem) {
    return new LockstepException("%s, line %d: %s".formatted(file, recordStart, problem));
  }
}
