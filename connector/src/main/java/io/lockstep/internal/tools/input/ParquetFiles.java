package io.lockstep.internal.tools.input;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.nanvl;
import static org.apache.spark.sql.functions.struct;
import static org.apache.spark.sql.functions.when;

import io.lockstep.core.LockstepException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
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
        new Selection(
            Arrays.stream(fields).map(field -> field.name().strip()).toList(),
            options,
            i -> isArray(fields[i].dataType()));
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
    String[] own = columns.stream().map(InputColumn::field).toArray(String[]::new);
    Dataset<Row> renamed = stored.toDF(own);
    Column[] values =
        IntStream.range(0, own.length)
            .mapToObj(i -> value(columns.get(i), fields[i].dataType()))
            .toArray(Column[]::new);
    Column whole = struct(Arrays.stream(own).map(functions::col).toArray(Column[]::new));
    return selection.table(
        renamed.select(values),
        columns,
        new ParquetOriginal(
            () -> renamed.select(ArrayUtils.add(values, whole.as(Original.FIELD))),
            List.of(stored.columns())));
  }

  private static boolean isArray(DataType type) {
    return type.equals(SQLDataTypes.VectorType())
        || (type instanceof ArrayType array && array.elementType() instanceof NumericType);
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

  private static Column value(InputColumn column, DataType type) {
    Column cell = col(column.field());
    if (!column.isNumeric()) {
      return cell;
    }
    if (type instanceof ArrayType array) {
      return array.elementType().equals(DataTypes.FloatType)
          ? cell
          : cell.cast("array<double>").as(column.field());
    }
    return (type instanceof NumericType
            ? nanvl(cell.cast(DataTypes.DoubleType), lit(null))
            : elements(cell))
        .as(column.field());
  }

  /** An {@code ml.linalg.Vector} as an array. Spark's function refuses a null. */
  static Column elements(Column vector) {
    return when(
        vector.isNotNull(), org.apache.spark.ml.functions.vector_to_array(vector, "float64"));
  }
}
