package io.lockstep.internal.tools.input;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import com.univocity.parsers.csv.CsvParser;
import com.univocity.parsers.csv.CsvParserSettings;
import io.lockstep.core.LockstepException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/** Delimited text: its delimiter, the title above it, its header and its width. */
final class CsvLayout implements TextLayout {
  private static final int MAX_COLUMNS = 20_480;
  private static final long serialVersionUID = 1L;
  private static final char[] DELIMITERS = {',', ';', '\t', '|'};
  private static final Pattern TOTAL = Pattern.compile("(?i)(grand |sub)?totals?:?");

  private final String sampledFile;
  private final char delimiter;
  private final long titleLines;
  private final String @Nullable [] header;
  private final int width;
  private final long minSplitBytes;
  private final boolean padRows;
  private final @Nullable String totalRows;

  @SuppressWarnings("ArrayRecordComponent") // never compared
  private record Sampled(long line, String[] cells) {
    int used() {
      return CsvSplitter.used(cells);
    }
  }

  CsvLayout(Head head, Format format, Cells cells, InputOptions options) {
    int skip = options.skipLines == null ? 0 : options.skipLines;
    sampledFile = head.file();
    padRows = options.padRows;
    totalRows = options.totalRows;
    if (totalRows != null && !totalRows.matches("skip|keep")) {
      throw new LockstepException("--total-rows must be skip or keep.");
    }
    delimiter = options.delimiter == null ? detect(head, skip, format) : parse(options.delimiter);

    Lines lines = head.lines();
    CsvSplitter splitter = new CsvSplitter(lines, delimiter, !head.complete());
    List<Sampled> sample = sample(lines, splitter, skip);
    if (sample.isEmpty()) {
      throw new LockstepException(
          head.file() + " has no row at its start. Check the file, and any --skip-lines.");
    }
    boolean hasHeader = !Boolean.FALSE.equals(options.header);
    int top = hasHeader && options.skipLines == null ? countTitles(sample) : 0;
    Sampled first = sample.get(top);
    if (options.header == null) {
      requireNames(first, cells);
    }
    titleLines = hasHeader ? first.line() - 1 : skip;
    header = hasHeader ? first.cells() : null;
    // Separators at the end of every row add no column.
    int widest = sample.stream().skip(top).mapToInt(Sampled::used).max().orElse(0);
    width = Math.min(first.cells().length, widest);
    if (width > MAX_COLUMNS) {
      throw new LockstepException(
          "%s has %d columns; the limit is %d.".formatted(head.file(), width, MAX_COLUMNS));
    }
    // The first split has to hold the title and the start of the header, at 3 bytes a character.
    long titleBytes =
        head.text().lines().limit(titleLines).mapToLong(l -> 3L * l.length() + 2).sum();
    minSplitBytes = splitter.joinedLines() ? Long.MAX_VALUE : titleBytes + 3;
  }

  private static List<Sampled> sample(Lines lines, CsvSplitter splitter, int skip) {
    List<Sampled> sample = new ArrayList<>();
    if (lines.skip(skip)) {
      for (String[] record = splitter.next(); record != null; record = splitter.next()) {
        sample.add(new Sampled(lines.number(), record));
      }
    }
    return sample;
  }

  private static char parse(String flag) {
    if (flag.equals("tab") || flag.equals("\\t")) {
      return '\t';
    }
    if (!flag.matches("[^\"\r\n]") || flag.length() != 1) {
      throw new LockstepException(
          "--delimiter must be one character or the word tab, not " + Cells.show(flag) + ".");
    }
    return flag.charAt(0);
  }

  /**
   * Takes univocity's guess, unless a title or decimal commas misled it and another fits better.
   */
  private static char detect(Head head, int skip, Format format) {
    CsvParserSettings settings = new CsvParserSettings();
    settings.getFormat().setLineSeparator("\n");
    settings.setCommentProcessingEnabled(false);
    settings.setReadInputOnSeparateThread(false);
    settings.setDelimiterDetectionEnabled(true, DELIMITERS);
    CsvParser parser = new CsvParser(settings);
    parser.beginParsing(
        new StringReader(String.join("\n", head.text().lines().skip(skip).limit(50).toList())));
    char best = parser.getDetectedFormat().getDelimiter();
    parser.stopParsing();
    long bestFit = evenRows(head, skip, best);
    for (char other : DELIMITERS) {
      long fit = other == best ? 0 : evenRows(head, skip, other);
      // Numbers hold commas far more often than semicolons or tabs, so a comma loses a tie.
      if (fit > bestFit || (fit == bestFit && fit > 0 && best == ',')) {
        best = other;
        bestFit = fit;
      }
    }
    if (bestFit > 0) {
      return best;
    }
    return format == Format.TSV ? '\t' : ',';
  }

  /** How many rows a delimiter cuts into the commonest number of cells, if that is two or more. */
  private static long evenRows(Head head, int skip, char delimiter) {
    if (head.text().indexOf(delimiter) < 0) {
      return 0;
    }
    Lines lines = head.lines();
    List<Sampled> sample;
    try {
      sample = sample(lines, new CsvSplitter(lines, delimiter, true), skip);
    } catch (LockstepException e) {
      return 1; // the best fit only if no other is found, and then the real pass reports the fault
    }
    int width = commonest(sample, row -> row.cells().length);
    return width < 2 ? 0 : sample.stream().filter(row -> row.cells().length == width).count();
  }

  private static int commonest(List<Sampled> sample, ToIntFunction<Sampled> size) {
    return sample.stream().collect(groupingBy(size::applyAsInt, counting())).entrySet().stream()
        .max(Map.Entry.<Integer, Long>comparingByValue().thenComparing(Map.Entry.comparingByKey()))
        .map(Map.Entry::getKey)
        .orElse(0);
  }

  /** Titles and export details are the first rows that are much narrower than the table. */
  private static int countTitles(List<Sampled> sample) {
    int usual = commonest(sample, Sampled::used);
    int widest = Math.min(usual - 1, Math.max(2, usual / 2));
    boolean delimited = commonest(sample, row -> row.cells().length) > 1;
    return (int)
        sample.stream()
            .takeWhile(row -> row.used() <= widest || (delimited && row.cells().length == 1))
            .count();
  }

  private void requireNames(Sampled first, Cells cells) {
    for (String cell : StringUtils.stripAll(first.cells())) {
      if (cells.isNumber(cell) || !Cells.readings(cell).isEmpty()) {
        throw new LockstepException(
            ("%s, line %d: %s is a number, where column names were expected. Pass --no-header if"
                    + " this line is data, --header if it holds the names, or --skip-lines N if"
                    + " the names are on line N+1.")
                .formatted(sampledFile, first.line(), Cells.show(cell)));
      }
    }
  }

  @Override
  public List<String> names() {
    return IntStream.range(0, width)
        .mapToObj(i -> header == null ? InputColumn.fieldAt(i) : header[i].strip())
        .toList();
  }

  @Override
  public boolean hasNulls() {
    return false;
  }

  @Override
  public Original original(Supplier<Dataset<Row>> rows, List<InputColumn> columns, Cells cells) {
    List<String> names = header == null ? names() : List.of(header).subList(0, width);
    return new CsvOriginal(rows, new CsvOriginal.Cutter(delimiter, width, cells), names, columns);
  }

  @Override
  public boolean splitsAt(long bytes) {
    return bytes > minSplitBytes;
  }

  @Override
  public Records fromStart(Lines lines, boolean cutShort) {
    CsvSplitter splitter = new CsvSplitter(lines, delimiter, cutShort);
    if (!lines.skip(titleLines)) {
      throw lines.error("the file ends above the table of " + sampledFile + ".");
    }
    String[] found = header == null ? null : splitter.next();
    if (header != null
        && found != null
        && !Arrays.equals(found, 0, CsvSplitter.used(found), header, 0, CsvSplitter.used(header))) {
      throw lines.error(
          ("the header differs from that of %s. The files of a folder need the same columns in the"
                  + " same order; pass --no-header if they have none.")
              .formatted(sampledFile));
    }
    return () -> next(splitter, lines);
  }

  @Override
  public Records fromMiddle(Lines lines) {
    CsvSplitter splitter = new CsvSplitter(lines, delimiter, false);
    return () -> next(splitter, lines);
  }

  private String @Nullable [] next(CsvSplitter splitter, Lines lines) {
    String[] record = splitter.next();
    while (record != null && isTotal(record[0].strip())) {
      if (totalRows == null) {
        throw lines.error(
            ("%s looks like a row of totals, which would count the data twice. Pass --total-rows"
                    + " skip, or --total-rows keep if it is data.")
                .formatted(Cells.show(record[0])));
      }
      record = splitter.next();
    }
    if (record == null || record.length == width) {
      return record;
    }
    if (CsvSplitter.used(record) > width) {
      throw lines.error(
          ("%d cells, but the table has %d columns. Put quotes around cells that hold the"
                  + " delimiter, or check --delimiter and --skip-lines.")
              .formatted(record.length, width));
    }
    if (record.length < width && !padRows) {
      throw lines.error(
          ("only %d of %d cells, starting with %s. Remove the line, or pass --pad-rows if the"
                  + " remaining cells hold no value.")
              .formatted(record.length, width, Cells.show(record[0])));
    }
    String[] fitted = Arrays.copyOf(record, width);
    Arrays.fill(fitted, Math.min(record.length, width), width, "");
    return fitted;
  }

  private boolean isTotal(String cell) {
    return cell.length() >= 5
        && cell.charAt(0) >= 'A'
        && !"keep".equals(totalRows)
        && TOTAL.matcher(cell).matches();
  }
}
