package io.lockstep.core.internal.observe;

import io.lockstep.core.internal.util.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

/**
 * One rank's log. Its lines go to the process's log with the rank in front, and, whatever the level
 * of that, to the rank's own file if it has one. Native libraries write to side files, whose lines
 * {@link #catchUp} moves over. Thread-safe.
 */
public final class RankLog {
  /** The key under which a layout finds the rank of any line, as in {@code %X{lockstep.rank}}. */
  public static final String MDC_KEY = "lockstep.rank";

  private static final Logger LOG = LoggerFactory.getLogger(RankLog.class);
  private static final ThreadLocal<RankLog> CURRENT = new ThreadLocal<>();

  private final int rank;
  private final @Nullable Path file;
  private final Map<String, SideFile> sideFiles = new TreeMap<>();
  private boolean warned;

  public RankLog(int rank, @Nullable Path file) {
    this.rank = rank;
    this.file = file;
  }

  /** The log that this thread has entered. */
  public static Optional<RankLog> current() {
    return Optional.ofNullable(CURRENT.get());
  }

  /** The log that this thread has entered, or else one with no file. */
  public static RankLog of(int rank) {
    return current().orElseGet(() -> new RankLog(rank, null));
  }

  public Scope enter() {
    CURRENT.set(this);
    MDC.put(MDC_KEY, Integer.toString(rank));
    return () -> {
      CURRENT.remove();
      MDC.remove(MDC_KEY);
    };
  }

  /** Makes threads that work for this rank all their lives. */
  public ThreadFactory threads(String name) {
    return task ->
        Threads.named(name)
            .newThread(
                () -> {
                  try (var unused = enter()) {
                    task.run();
                  }
                });
  }

  public Optional<Path> file() {
    return Optional.ofNullable(file);
  }

  public boolean wantsDebug() {
    return file != null || LOG.isDebugEnabled();
  }

  public void debug(String text) {
    LOG.debug(tagged("", text));
    write("DEBUG", text);
  }

  public void info(String text) {
    LOG.info(tagged("", text));
    write("INFO", text);
  }

  public void warn(String text) {
    LOG.warn(tagged("", text));
    write("WARN", text);
  }

  /** Writes to the file alone, which is opened anew each time so that it can be rotated. */
  public synchronized void write(String label, String text) {
    if (file == null) {
      return;
    }
    try {
      Files.writeString(
          file,
          tagged(Instant.now() + " " + label + " ", text) + "\n",
          StandardOpenOption.CREATE,
          StandardOpenOption.APPEND);
    } catch (IOException e) {
      complain(e);
    }
  }

  /** Takes in what a library writes to this file from now on. */
  public synchronized void follow(String library, SideFile side) {
    sideFiles.put(library, side);
  }

  public synchronized void catchUp() {
    sideFiles.forEach(
        (library, side) -> {
          try {
            side.newLines(line -> write(library, line));
          } catch (IOException e) {
            complain(e);
          }
        });
  }

  private String tagged(String start, String text) {
    String tag = start + "[rank " + rank + "] ";
    return tag + text.stripTrailing().replace("\n", "\n" + tag);
  }

  private void complain(IOException error) {
    if (!warned) {
      warned = true;
      LOG.warn(tagged("", "Lines are missing from %s: %s".formatted(file, error)));
    }
  }
}
