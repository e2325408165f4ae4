package io.lockstep.internal.tools.input;

import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Cuts lines into cells, trimmed outside their quotes, joining the lines that a quoted cell spans.
 */
final class CsvSplitter {
  private static final int MAX_RECORD_CHARS = 8 << 20;

  private final Lines lines;
  private final char delimiter;
  private final boolean cutShort;

  private boolean joinedLines;

  /** With {@code cutShort}, the lines are a sample, which may end inside quotes. */
  CsvSplitter(Lines lines, char delimiter, boolean cutShort) {
    this.lines = lines;
    this.delimiter = delimiter;
    this.cutShort = cutShort;
  }

  /** The next record with something in it, or null at the end. */
  String @Nullable [] next() {
    for (String line = lines.next(); line != null; line = lines.next()) {
      String[] record = cut(line.indexOf('"') < 0 ? line : whole(line), delimiter, String::strip);
      if (used(record) > 0) {
        return record;
      }
    }
    return null;
  }

  /** Whether any record so far had a line break inside quotes. */
  boolean joinedLines() {
    return joinedLines;
  }

  /** The number of cells up to the last one that is not blank. */
  static int used(String[] record) {
    int used = record.length;
    while (used > 0 && record[used - 1].isBlank()) {
      used--;
    }
    return used;
  }

  /** The cells of a whole record. Those with no quotes around them pass through {@code bare}. */
  static String[] cut(String text, char delimiter, UnaryOperator<String> bare) {
    List<String> cells = new ArrayList<>();
    for (int start = 0, end; start <= text.length(); start = end + 1) {
      int open = start;
      while (open < text.length() && text.charAt(open) <= ' ' && text.charAt(open) != delimiter) {
        open++;
      }
      int close = text.startsWith("\"", open) ? text.indexOf('"', open + 1) : -1;
      while (close >= 0 && text.startsWith("\"\"", close)) {
        close = text.indexOf('"', close + 2);
      }
      end = text.indexOf(delimiter, Math.max(start, close));
      end = end < 0 ? text.length() : end;
      cells.add(
          close >= 0 && text.substring(close + 1, end).isBlank()
              ? text.substring(open + 1, close).replace("\"\"", "\"")
              : bare.apply(text.substring(start, end)));
    }
    return cells.toArray(new String[0]);
  }

  /** The record that begins on this line; empty if a sample ends within it. */
  private String whole(String first) {
    StringBuilder text = new StringBuilder(first);
    boolean open = endsInQuotes(first, false);
    while (open) {
      joinedLines = true;
      String line = lines.continuation();
      if (line == null && cutShort) {
        return "";
      }
      if (line == null || text.length() > MAX_RECORD_CHARS) {
        throw unclosed();
      }
      text.append('\n').append(line);
      open = endsInQuotes(line, true);
    }
    lines.joined(text.toString());
    return lines.record();
  }

  /** A quote opens only at the start of a cell, so that 5" stays text. */
  private boolean endsInQuotes(String line, boolean startsInQuotes) {
    boolean open = startsInQuotes;
    boolean continued = startsInQuotes;
    boolean cellStart = !startsInQuotes;
    for (int i = 0; i < line.length(); i++) {
      char c = line.charAt(i);
      if (open) {
        if (line.startsWith("\"\"", i)) {
          i++;
        } else if (c == '"') {
          open = false;
        }
      } else if (c == delimiter) {
        cellStart = true;
        continued = false;
      } else if (c > ' ') {
        if (continued) {
          throw unclosed(); // a stray quote has swallowed the rows down to the next one
        }
        open = cellStart && c == '"';
        cellStart = false;
      }
    }
    return open;
  }

  private RuntimeException unclosed() {
    return lines.error("a quote opens and is not closed. Close it, or double it inside quotes.");
  }
}
