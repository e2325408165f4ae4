package io.lockstep.internal;

import java.util.ArrayList;
import java.util.List;
import org.apache.commons.lang3.StringUtils;

/** A table for the terminal: the first column to the left, and the others to the right. */
public final class TextTable {
  private final List<List<String>> rows = new ArrayList<>();

  public TextTable(String... headings) {
    add(headings);
  }

  public void add(String... cells) {
    rows.add(List.of(cells).stream().map(cell -> cell.replaceAll("\\p{Cntrl}", " ")).toList());
  }

  @Override
  public String toString() {
    int[] widths = new int[rows.get(0).size()];
    for (List<String> row : rows) {
      for (int c = 0; c < widths.length; c++) {
        widths[c] = Math.max(widths[c], row.get(c).length());
      }
    }
    var text = new StringBuilder();
    for (List<String> row : rows) {
      text.append(StringUtils.rightPad(row.get(0), widths[0]));
      for (int c = 1; c < widths.length; c++) {
        text.append(StringUtils.leftPad(row.get(c), widths[c] + 2));
      }
      text.append('\n');
    }
    return text.toString();
  }
}
