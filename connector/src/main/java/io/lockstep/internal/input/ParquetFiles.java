package io.lockstep.internal.input;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.nanvl;

import io.lockstep.core.LockstepException;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;

/** Reads Parquet, whose schema says which columns are numeric. */
final class ParquetFiles {
  private ParquetFiles() {}

  static InputTable read(
      SparkSession spark, Path root, List<FileStatus> files, InputOptions options) {
    Dataset<Row> stored = open(spark, root, files);
    StructField[] fields = stored.schema().fields();
    Selection selection =
        new Selection(Arrays.stream(fields).map(field -> field.name().strip()).toList(), options);
    List<InputColumn> columns =
        selection.columns(
            i -> {
              if (fields[i].dataType() instanceof NumericType) {
                return "";
              }
              String type = "of type " + fields[i].dataType().simpleString();
              if (selection.demands(i)) {
                throw new LockstepException(
                    "%s: column %s is %s, not numeric. Take it out of --columns."
                        .formatted(InputFiles.show(root), Cells.show(fields[i].name()), type));
              }
              return type;
            });
    Dataset<Row> rows =
        stored
            .toDF(columns.stream().map(InputColumn::field).toArray(String[]::new))
            .select(columns.stream().map(ParquetFiles::value).toArray(Column[]::new));
    return selection.table(rows, columns);
  }

  private static Dataset<Row> open(SparkSession spark, Path root, List<FileStatus> files) {
    if (InputFiles.isHidden(files.get(0).getPath())) {
      throw new LockstepException(
          InputFiles.show(root) + ": Spark ignores a name that starts with _ or a dot. Rename it.");
    }
    try {
      var reader = spark.read().option("mergeSchema", true);
      if (!files.get(0).getPath().equals(root)) {
        reader = reader.option("basePath", root.toString()); // key=value folders become columns
      }
      return reader.parquet(InputFiles.literalPaths(files));
    } catch (Exception e) { // Spark throws checked exceptions that it does not declare
      throw new LockstepException(
          "Cannot read %s as Parquet. If it is something else, pass --format. The cause: %s"
              .formatted(InputFiles.show(root), InputFiles.rootMessage(e)),
          e);
    }
  }

  private static Column value(InputColumn column) {
    Column cell = col(column.field());
    return column.isNumeric()
        ? nanvl(cell.cast(DataTypes.DoubleType), lit(null)).as(column.field())
        : cell;
  }
}
