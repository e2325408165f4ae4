package io.lockstep.barrier.internal.observe;

import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.observe.RankLog;
import io.lockstep.core.internal.observe.Scope;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.Property;
import org.jspecify.annotations.Nullable;

/** Gives an executor's ranks their logs. What any logger says on a rank's thread joins its file. */
public final class RankLogs implements AutoCloseable {
  private @Nullable Scope attached;

  public synchronized RankLog open(int rank, Settings settings) {
    Optional<String> folder = settings.find(Settings.LOG_DIR);
    if (folder.isEmpty()
        || !settings.find(Settings.LOG_RANKS).orElse(List.of(rank)).contains(rank)) {
      return new RankLog(rank, null);
    }
    Path file = Path.of(folder.get()).toAbsolutePath().resolve("rank-" + rank + ".log");
    try {
      Files.createDirectories(file.resolveSibling(""));
      Files.writeString(file, "", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    } catch (IOException e) {
      throw new LockstepException(
          "Rank %d cannot write its log (%s). Set %s to a folder that the executors can write to."
              .formatted(rank, e, Settings.LOG_DIR.key()),
          e);
    }
    if (attached == null) {
      attached = Appender.attach();
    }
    return new RankLog(rank, file);
  }

  @Override
  public synchronized void close() {
    if (attached != null) {
      attached.close();
      attached = null;
    }
  }

  /** A class apart, so that only those who ask for files need Log4j behind SLF4J. */
  private static final class Appender extends AbstractAppender {
    Appender() {
      super("lockstep-" + UUID.randomUUID(), null, null, true, Property.EMPTY_ARRAY);
    }

    static Scope attach() {
      if (!(LogManager.getRootLogger() instanceof Logger root)) {
        return () -> {};
      }
      var appender = new Appender();
      appender.start();
      root.addAppender(appender);
      return () -> root.removeAppender(appender);
    }

    @Override
    public void append(LogEvent event) {
      if (!RankLog.class.getName().equals(event.getLoggerName())) {
        RankLog.current().ifPresent(log -> log.write(event.getLevel().name(), text(event)));
      }
    }

    private static String text(LogEvent event) {
      Throwable thrown = event.getThrown();
      return "%s: %s\n%s"
          .formatted(
              event.getLoggerName(),
              event.getMessage().getFormattedMessage(),
              thrown == null ? "" : ExceptionUtils.getStackTrace(thrown));
    }
  }
}
