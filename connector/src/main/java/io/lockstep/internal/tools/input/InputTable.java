package io.lockstep.internal.tools.input;

import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * A user's file as a DataFrame.
 *
 * @param rows every column, in the file's order, under its {@link InputColumn#field()}
 * @param numeric the columns of doubles, which are null where a cell holds no value, and never NaN;
 *     or, after {@link InputOptions#takeArrays}, one column of arrays of floats or doubles
 * @param skipped the other columns: text or null, or Parquet's own type
 * @param original the rows as they were, for writing them out again
 */
public record InputTable(
    Dataset<Row> rows, List<InputColumn> numeric, List<InputColumn> skipped, Original original) {
  /** The numeric or skipped column that the user calls {@code name}; errors list the nearest. */
  public InputColumn column(String name) {
    List<InputColumn> all = Stream.concat(numeric.stream(), skipped.stream()).toList();
    return all.get(Selection.indexOf(name, all.stream().map(InputColumn::name).toList()));
  }
}
