package io.lockstep.internal.tools.input;

import io.lockstep.core.LockstepException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** Opens a user's file or folder as a table. */
public final class InputFiles {
  private InputFiles() {}

  /**
   * Reads the head of the input now, and the rest whenever the table's rows are used. The path is
   * taken literally, not as a pattern.
   *
   * @throws LockstepException if the input is missing, empty or ambiguous. A fault further down
   *     fails the Spark job, with such an exception among its causes
   */
  public static InputTable read(SparkSession spark, String path, InputOptions options) {
    try {
      Path given = new Path(path);
      FileSystem fs = given.getFileSystem(spark.sparkContext().hadoopConfiguration());
      FileStatus root = fs.getFileStatus(given);
      List<FileStatus> files = new ArrayList<>();
      collect(fs, root, files);
      if (files.isEmpty()) {
        throw new LockstepException(
            path + (root.isDirectory() ? " holds no file with data." : " is empty."));
      }
      files.sort(Comparator.comparing(FileStatus::getPath));
      Format format = options.format == null ? formatOf(path, files) : Format.named(options.format);
      if (files.stream().anyMatch(file -> formatOf(file) == format)) {
        files.removeIf(file -> formatOf(file) != format);
      }
      return format == Format.PARQUET
          ? ParquetFiles.read(spark, root.getPath(), files, options)
          : TextFiles.read(spark, files, format, options);
    } catch (FileNotFoundException e) {
      throw new LockstepException(
          "Cannot open " + path + ": there is no such file or folder, or it may not be read.", e);
    } catch (IOException | IllegalArgumentException e) {
      throw unreadable(path, e);
    }
  }

  /** Gathers the files that are not empty, leaving out hidden ones and markers such as _SUCCESS. */
  private static void collect(FileSystem fs, FileStatus entry, List<FileStatus> files)
      throws IOException {
    if (entry.isDirectory()) {
      for (FileStatus child : fs.listStatus(entry.getPath(), path -> !isHidden(path))) {
        collect(fs, child, files);
      }
    } else if (entry.getLen() > 0) {
      files.add(entry);
    }
  }

  private static Format formatOf(String path, List<FileStatus> files) {
    List<Format> formats =
        files.stream().map(InputFiles::formatOf).filter(Objects::nonNull).distinct().toList();
    if (formats.size() > 1) {
      throw new LockstepException(
          "%s holds files of several formats: %s. Choose one with --format."
              .formatted(path, formats));
    }
    return formats.isEmpty() ? Format.CSV : formats.get(0);
  }

  private static @Nullable Format formatOf(FileStatus file) {
    return Format.ofFile(file.getPath().getName());
  }

  /** Whether Spark's readers pass over this file, even when given its name. */
  static boolean isHidden(Path path) {
    return path.getName().startsWith(".") || path.getName().startsWith("_");
  }

  /** The files' paths for Spark's readers, which would take some characters as a pattern. */
  static String[] literalPaths(List<FileStatus> files) {
    return files.stream()
        .map(file -> file.getPath().toString().replaceAll("[\\\\*?\\[\\]{}]", "\\\\$0"))
        .toArray(String[]::new);
  }

  /** A path as the user would write it. */
  static String show(Path path) {
    return path.toString().replaceFirst("^file:", "");
  }

  static LockstepException unreadable(String path, Exception cause) {
    return new LockstepException("Cannot read " + path + ": " + rootMessage(cause), cause);
  }

  static String rootMessage(Throwable failure) {
    Throwable root = ExceptionUtils.getRootCause(failure);
    return Objects.requireNonNullElse(root.getMessage(), root.toString());
  }
}
