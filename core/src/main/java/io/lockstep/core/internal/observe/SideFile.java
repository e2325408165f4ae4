package io.lockstep.core.internal.observe;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;

/** A file that native code appends its log to, and how far one reader has got in it. */
public final class SideFile {
  private final Path path;
  private long position;

  /** Starts at the file's present end. */
  public SideFile(Path path) {
    this.path = path;
    this.position = path.toFile().length();
  }

  /** Passes on the whole lines that have come since the last call. */
  void newLines(Consumer<String> reader) throws IOException {
    long length = path.toFile().length();
    position = length < position ? 0 : position;
    if (length == position) {
      return;
    }
    try (var in = new BufferedInputStream(Files.newInputStream(path))) {
      in.skipNBytes(position);
      var line = new ByteArrayOutputStream();
      for (int next = in.read(); next >= 0; next = in.read()) {
        line.write(next);
        if (next == '\n') {
          position += line.size();
          reader.accept(line.toString(StandardCharsets.UTF_8));
          line.reset();
        }
      }
    }
  }
}
