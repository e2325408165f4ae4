package io.lockstep.internal.tools.cli;

import static org.apache.spark.sql.functions.array;
import static org.apache.spark.sql.functions.array_repeat;
import static org.apache.spark.sql.functions.coalesce;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.exists;
import static org.apache.spark.sql.functions.isnan;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.not;
import static org.apache.spark.sql.functions.transform;
import static org.apache.spark.sql.functions.udf;
import static org.apache.spark.sql.functions.when;

import io.lockstep.DistributedMatrix;
import io.lockstep.Lockstep;
import io.lockstep.core.LockstepException;
import io.lockstep.internal.tools.input.InputColumn;
import io.lockstep.internal.tools.input.InputTable;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF0;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/**
 * The columns that a job uses, as one array for each row: plain numbers, or one column of arrays.
 */
final class FeatureColumns {
  private final List<InputColumn> columns;
  private final boolean array;
  private final DataType element;
  private final Column cells;

  FeatureColumns(InputTable table) {
    columns = table.numeric();
    DataType first = table.rows().schema().apply(columns.get(0).field()).dataType();
    Column[] each = columns.stream().map(column -> col(column.field())).toArray(Column[]::new);
    array = first instanceof ArrayType;
    element = array ? ((ArrayType) first).elementType() : first;
    cells = array ? each[0] : array(each);
  }

  /** What messages call the arrays. */
  private String name() {
    return array ? columns.get(0).name() : "features";
  }

  String nameOf(int index) {
    return array ? name() + "[" + index + "]" : columns.get(index).name();
  }

  /** Whether a row has a value for every feature. */
  Column complete() {
    return cells.isNotNull().and(not(exists(cells, cell -> cell.isNull().or(isnan(cell)))));
  }

  /**
   * NaN stands for an empty cell. A row with no array is an error, where a matrix would skip it.
   */
  DistributedMatrix load(Lockstep lockstep, Dataset<Row> rows) {
    String message =
        "Column '%s' has rows with no array. Leave them out with --skip-incomplete."
            .formatted(name());
    UDF0<Object> refuse =
        () -> {
          throw new LockstepException(message);
        };
    Column present =
        array ? coalesce(cells, udf(refuse, DataTypes.createArrayType(element)).apply()) : cells;
    Column filled =
        transform(present, (Column cell) -> coalesce(cell, lit(Double.NaN).cast(element)));
    return lockstep.matrix(rows.select(filled.as(name())), name());
  }

  /** Zeros stand for a row that is not complete. */
  Column forPrediction(int width) {
    Column all =
        when(complete(), cells.cast("array<double>")).otherwise(array_repeat(lit(0.0), width));
    // MLlib asks for a type that rules nulls out.
    return transform(all, (Column cell) -> coalesce(cell, lit(0.0)));
  }
}
