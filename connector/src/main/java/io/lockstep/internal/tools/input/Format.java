package io.lockstep.internal.tools.input;

import io.lockstep.core.LockstepException;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The kinds of file that can be read and written. */
public enum Format {
  CSV,
  TSV,
  JSONL,
  PARQUET;

  /** The format that {@code --format} names. */
  static Format named(String name) {
    Format format = ofExtension(name);
    if (format == null) {
      throw new LockstepException(
          "--format must be csv, tsv, jsonl or parquet, not " + Cells.show(name) + ".");
    }
    return format;
  }

  /** The format that a file's name shows, under any compression suffix. */
  static @Nullable Format ofFile(String name) {
    String plain = name.replaceFirst("(?i)\\.(gz|bz2|deflate|lz4|snappy|zst)$", "");
    return ofExtension(plain.substring(plain.lastIndexOf('.') + 1));
  }

  private static @Nullable Format ofExtension(String extension) {
    return switch (extension.toLowerCase(Locale.ROOT)) {
      case "csv" -> CSV;
      case "tsv", "tab" -> TSV;
      case "jsonl", "ndjson", "json" -> JSONL;
      case "parquet", "parq", "pq" -> PARQUET;
      default -> null;
    };
  }
}
