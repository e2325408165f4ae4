package io.lockstep.internal.input;

import com.univocity.parsers.csv.CsvParser;
import com.univocity.parsers.csv.CsvParserSettings;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Cuts lines into trimmed cells, joining the lines that a quoted cell spans. */
final class CsvSplitter {
  private static final int MAX_RECORD_CHARS = 8 << 20;

  private final Lines lines;
  private final char delimiter;
  private final boolean cutShort;
  private final List<String> cells = new ArrayList<>();
  private @Nullable CsvParser parser;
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
      String[] record = line.indexOf('"') < 0 ? plain(line) : quoted(line);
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

  /** The number of cells up to the last one that is not empty. */
  static int used(String[] record) {
    int used = record.length;
    while (used > 0 && record[used - 1].isEmpty()) {
      used--;
    }
    return used;
  }

  private String[] plain(String line) {
    cells.clear();
    int start = 0;
    for (int i = 0; i <= line.length(); i++) {
      if (i == line.length() || line.charAt(i) == delimiter) {
        cells.add(line.substring(start, i).strip());
        start = i + 1;
      }
    }
    return cells.toArray(new String[0]);
  }

  private String[] quoted(String first) {
    StringBuilder text = new StringBuilder(first);
    boolean open = endsInQuotes(first, false);
    while (open) {
      joinedLines = true;
      String line = lines.continuation();
      if (line == null && cutShort) {
        return new String[0];
      }
      if (line == null || text.length() > MAX_RECORD_CHARS) {
        throw unclosed();
      }
      text.append('\n').append(line);
      open = endsInQuotes(line, true);
    }
    if (parser == null) {
      CsvParserSettings settings = settings();
      settings.getFormat().setDelimiter(delimiter);
      parser = new CsvParser(settings);
    }
    String[] record = parser.parseLine(text.toString());
    for (int i = 0; i < record.length; i++) {
      record[i] = record[i] == null ? "" : record[i].strip();
    }
    return record;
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

  static CsvParserSettings settings() {
    CsvParserSettings settings = new CsvParserSettings();
    settings.getFormat().setLineSeparator("\n");
    settings.setCommentProcessingEnabled(false);
    settings.setReadInputOnSeparateThread(false);
    settings.setMaxCharsPerColumn(-1);
    settings.setMaxColumns(CsvLayout.MAX_COLUMNS);
    return settings;
  }
}
