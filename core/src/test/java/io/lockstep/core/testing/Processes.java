package io.lockstep.core.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What Linux says about the processes that a test has started, and signals for them. */
public final class Processes {
  private Processes() {}

  /** The command line; empty once the process has ended. */
  public static List<String> words(ProcessHandle process) {
    String line = read(process, "cmdline");
    return line.isEmpty() ? List.of() : List.of(line.split("\0"));
  }

  /** A file of the process in {@code /proc}; empty once the process has ended. */
  public static String read(ProcessHandle process, String file) {
    try {
      return Files.readString(Path.of("/proc/" + process.pid(), file), StandardCharsets.ISO_8859_1);
    } catch (IOException e) {
      return "";
    }
  }

  public static boolean isMpirun(ProcessHandle process) {
    return words(process).contains("--oversubscribe");
  }

  public static boolean isHelper(ProcessHandle process, int rank) {
    List<String> words = words(process);
    return !words.isEmpty()
        && words.get(0).endsWith("java")
        && words.stream().anyMatch(word -> word.endsWith("/" + rank + ".socket"));
  }

  /** Sends a signal such as {@code STOP}, unless the process has ended. */
  public static void signal(ProcessHandle process, String signal) {
    try {
      if (process.isAlive()) {
        new ProcessBuilder("sh", "-c", "kill -" + signal + " " + process.pid())
            .start()
            .onExit()
            .join();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
