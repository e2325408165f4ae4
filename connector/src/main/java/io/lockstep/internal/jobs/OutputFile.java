package io.lockstep.internal.jobs;

import static org.apache.spark.sql.functions.abs;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.rint;
import static org.apache.spark.sql.functions.when;

import io.lockstep.core.LockstepException;
import io.lockstep.internal.input.InputColumn;
import io.lockstep.internal.input.InputTable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.commons.io.FilenameUtils;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;

/** One new file for a job's rows. It appears whole or not at all, and replaces nothing. */
record OutputFile(FileSystem files, Path path, String format, String delimiter) {
  private static final Map<String, String> FORMATS =
      Map.of("csv", "csv", "tsv", "csv", "jsonl", "json", "parquet", "parquet");

  /** Checks the name before any work is done. */
  static OutputFile reserve(SparkSession spark, String name) {
    String extension = FilenameUtils.getExtension(name).toLowerCase(Locale.ROOT);
    String format = FORMATS.get(extension);
    if (format == null) {
      throw new LockstepException(
          "Cannot tell which format %s should have. End it in .csv, .tsv, .jsonl or .parquet."
              .formatted(name));
    }
    try {
      var path = new Path(name);
      FileSystem files = path.getFileSystem(spark.sparkContext().hadoopConfiguration());
      if (files.exists(path)) {
        throw new LockstepException(name + " exists already. Remove it, or choose another name.");
      }
      // The local file system would leave a checksum file beside the output.
      return new OutputFile(
          files instanceof LocalFileSystem local ? local.getRaw() : files,
          files.makeQualified(path),
          format,
          extension.equals("tsv") ? "\t" : ",");
    } catch (IOException e) {
      throw unwritable(name, e);
    }
  }

  /** Writes the table's own columns of these rows, under the input's names, and one more. */
  void write(InputTable table, Dataset<Row> rows, String name, Column values) {
    List<InputColumn> all =
        Stream.concat(table.numeric().stream(), table.skipped().stream()).toList();
    Set<String> taken = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    List<Column> columns = new ArrayList<>();
    for (String field : table.rows().columns()) {
      all.stream()
          .filter(column -> column.field().equals(field))
          .forEach(column -> columns.add(cells(rows, field).as(unique(column.name(), taken))));
    }
    columns.add(values.as(unique(name, taken)));
    try {
      save(rows.select(columns.toArray(Column[]::new)));
    } catch (IOException e) {
      throw unwritable(path.toString(), e);
    }
  }

  /** In text, a whole number stays one, although it was read as a double. */
  private Column cells(Dataset<Row> rows, String field) {
    Column cell = col(field);
    if (!format.equals("csv")
        || !rows.schema().apply(field).dataType().equals(DataTypes.DoubleType)) {
      return cell;
    }
    return when(cell.equalTo(rint(cell)).and(abs(cell).lt(1e15)), cell.cast("long").cast("string"))
        .otherwise(cell.cast("string"));
  }

  private void save(Dataset<Row> rows) throws IOException {
    var folder = new Path(path.getParent(), ".lockstep-" + UUID.randomUUID());
    try {
      rows.coalesce(1)
          .write()
          .format(format)
          .options(Map.of("header", "true", "sep", delimiter, "escape", "\""))
          .save(folder.toString());
      Path part = files.listStatus(folder, each -> each.getName().startsWith("part-"))[0].getPath();
      if (files.exists(path) || !files.rename(part, path)) {
        throw new IOException("the name has been taken, or the folder is not writable");
      }
    } finally {
      files.delete(folder, true);
    }
  }

  private static String unique(String name, Set<String> taken) {
    String free = name;
    for (int n = 2; !taken.add(free); n++) free = name + "_" + n;
    return free;
  }

  private static LockstepException unwritable(String name, IOException cause) {
    return new LockstepException(
        "Cannot write %s: %s. Choose another --output.".formatted(name, cause.getMessage()), cause);
  }
}
