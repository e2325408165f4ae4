package io.lockstep.internal.tools.cli;

import io.lockstep.core.LockstepException;
import io.lockstep.internal.tools.input.Format;
import io.lockstep.internal.tools.input.Original;
import java.io.IOException;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import org.apache.commons.io.FilenameUtils;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** One new file for a job's rows. It appears whole or not at all, and replaces nothing. */
record OutputFile(FileSystem files, Path path, Format format) {
  private static final Map<String, Format> FORMATS =
      Map.of(
          "csv", Format.CSV, "tsv", Format.TSV, "jsonl", Format.JSONL, "parquet", Format.PARQUET);

  /** Checks the name before any work is done. */
  static OutputFile reserve(SparkSession spark, String name) {
    String extension = FilenameUtils.getExtension(name).toLowerCase(Locale.ROOT);
    Format format = FORMATS.get(extension);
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
          format);
    } catch (IOException e) {
      throw unwritable(name, e);
    }
  }

  /** Writes rows that derive from the original's as they were in the input, with one more cell. */
  void write(Original original, Dataset<Row> rows, String name, Column values) {
    try {
      save(original.writer(rows, name, values, format));
    } catch (IOException e) {
      throw unwritable(path.toString(), e);
    }
  }

  private void save(DataFrameWriter<Row> writer) throws IOException {
    var folder = new Path(path.getParent(), ".lockstep-" + UUID.randomUUID());
    try {
      writer.save(folder.toString());
      Path part = files.listStatus(folder, each -> each.getName().startsWith("part-"))[0].getPath();
      if (files.exists(path) || !files.rename(part, path)) {
        throw new IOException("the name has been taken, or the folder is not writable");
      }
    } finally {
      files.delete(folder, true);
    }
  }

  private static LockstepException unwritable(String name, IOException cause) {
    return new LockstepException(
        "Cannot write %s: %s. Choose another --output.".formatted(name, cause.getMessage()), cause);
  }
}
