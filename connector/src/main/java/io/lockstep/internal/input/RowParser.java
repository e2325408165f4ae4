package io.lockstep.internal.input;

import io.lockstep.core.LockstepException;
import java.io.Serializable;
import java.util.ArrayList;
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
          throw notANumber(cell, names[i], lines);
        }
        values[i] = number;
      } else {
        values[i] = cell;
      }
    }
    return RowFactory.create(values);
  }

  private static LockstepException notANumber(String cell, String name, Lines lines) {
    List<String> readings = Cells.readings(cell);
    String cure =
        readings.isEmpty()
            ? "--null-value " + Cells.show(cell) + " if it means no value"
            : String.join(", ", readings);
    return lines.error(
        "%s in column %s is not a number. Pass %s, or --exclude %s to leave the column out."
            .formatted(Cells.show(cell), Cells.show(name), cure, Cells.show(name)));
  }
}
