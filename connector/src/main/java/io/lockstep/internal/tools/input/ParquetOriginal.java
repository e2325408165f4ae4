package io.lockstep.internal.tools.input;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.hex;
import static org.apache.spark.sql.functions.to_json;

import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Parquet's columns, in their own types. Delimited text gets the nested ones as JSON. */
final class ParquetOriginal extends Original {
  private final List<String> names;

  ParquetOriginal(Supplier<Dataset<Row>> rows, List<String> names) {
    super(rows);
    this.names = names;
  }

  @Override
  DataFrameWriter<Row> restore(Dataset<Row> labelled, String name, Format target) {
    Dataset<Row> table = labelled.select(FIELD + ".*", LABEL);
    if (target == Format.CSV || target == Format.TSV) {
      table =
          table.select(
              Arrays.stream(table.schema().fields())
                  .map(ParquetOriginal::flat)
                  .toArray(Column[]::new));
    }
    return exactWriter(table.toDF(distinct(names, name)), target);
  }

  private static Column flat(StructField field) {
    Column cell = col(field.name());
    DataType type = field.dataType();
    if (type.equals(SQLDataTypes.VectorType())) {
      return to_json(ParquetFiles.elements(cell));
    }
    if (type instanceof ArrayType || type instanceof MapType || type instanceof StructType) {
      return to_json(cell, EXACT_TEXT);
    }
    return type.equals(DataTypes.BinaryType) ? hex(cell) : cell;
  }
}
