package io.lockstep.internal.input;

import io.lockstep.core.LockstepException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.jspecify.annotations.Nullable;

/** Holds records to the column types that the head of the file showed, and makes rows of them. */
final class RowParser implements Serializable {
  private static final long serialVersionUID = 1L;

  private final Cells cells;
  private final String[] names;
  private final boolean[] numeric;

  RowParser(Cells cells, List<InputColumn> columns) {
    this.cells = cells;
    names = columns.stream().map(InputColumn::name).toArray(String[]::new);
    numeric = new boolean[names.length];
    for (int i = 0; i < numeric.length; i++) {
      numeric[i] = columns.get(i).isNumeric();
    }
  }

  /**
   * Why a column is not numeric, or empty if it is. A column counts as numeric if at least half of
   * its values look like numbers in any notation, so that the rest are reported by {@link #parse}.
   */
  static String reasonToSkip(Cells cells, List<String[]> sample, int column, boolean complete) {
    int values = 0;
    List<String> words = new ArrayList<>();
    for (String[] record : sample) {
      String cell = record[column];
      if (!cells.isMissing(cell)) {
        values++;
        if (!cells.isNumber(cell) && Cells.readings(cell).isEmpty()) {
          words.add(cell);
        }
      }
    }
    if (values == 0 && complete && !sample.isEmpty()) {
      return "no values";
    }
    if (2 * words.size() <= values) {
      return "";
    }
    return (words.size() < values ? "mostly text" : "text")
        + ", such as "
        + Cells.show(words.get(0));
  }

  Row parse(String[] record, Lines lines) {
    @Nullable Object[] values = new Object[record.length];
    for (int i = 0; i < record.length; i++) {
      String cell = record[i];
      if (cells.isMissing(cell)) {
        continue;
      }
      if (numeric[i]) {
        double number = cells.number(cell);
        if (Double.isNaN(number)) {
          throw notANumber(record, i, lines);
        }
        values[i] = number;
      } else {
        values[i] = cell;
      }
    }
    return RowFactory.create(values);
  }

  private LockstepException notANumber(String[] record, int column, Lines lines) {
    String cell = Cells.show(record[column]);
    String name = Cells.show(names[column]);
    List<String> readings = Cells.readings(record[column]);
    String cure =
        readings.isEmpty()
            ? "Correct it, or pass --null-value " + cell + " if it means no value"
            : "Pass " + String.join(", ", readings);
    boolean allWords = readings.isEmpty() && Arrays.stream(record).noneMatch(cells::isNumber);
    String headerHint =
        allWords && record.length > 1
            ? " If this line holds units, remove it; if the column names, pass --skip-lines "
                + (lines.number() - 1)
                + "."
            : "";
    return lines.error(
        "%s in column %s is not a number. %s, or --exclude %s to leave the column out.%s"
            .formatted(cell, name, cure, name, headerHint));
  }
}
