package io.lockstep.barrier.internal.observe;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import io.lockstep.core.internal.observe.TraceSpan;
import java.io.BufferedOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * A trace in Chrome's JSON format, which Perfetto opens. Each addition overwrites the closing
 * brackets and writes them again, so the file is whole after every task. Thread-safe.
 */
final class TraceFile {
  private static final String START = "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n";
  private static final String END = "\n]}\n";
  private static final JsonFactory JSON = new JsonFactory();

  private record Lane(int process, long thread) {}

  private final Path path;

  /** Times count from here, because a reader's doubles cannot hold nanoseconds since 1970. */
  private final long originNanos =
      ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now().truncatedTo(ChronoUnit.DAYS));

  private final Map<String, Integer> processes = new HashMap<>();

  /** Perfetto wants thread numbers that no two processes share. */
  private final Map<Lane, Integer> lanes = new HashMap<>();

  private int lastId;

  /** Replaces any file that is there. */
  TraceFile(Path path) throws IOException {
    this.path = path;
    Files.createDirectories(path.resolveSibling(""));
    Files.writeString(
        path,
        START
            + "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,\"args\":{\"name\":\"driver\"}}"
            + END);
    processes.put("driver", ++lastId);
  }

  synchronized void add(String process, List<TraceSpan> spans) throws IOException {
    try (var file = new RandomAccessFile(path.toFile(), "rw")) {
      file.seek(file.length() - END.length());
      try (JsonGenerator out =
          JSON.createGenerator(
              new BufferedOutputStream(new FileOutputStream(file.getFD()), 1 << 16))) {
        out.setRootValueSeparator(null);
        int pid = processId(out, process);
        for (TraceSpan span : spans) {
          write(out, span, pid, threadId(out, pid, span));
        }
        out.writeRaw(END);
      }
    }
  }

  private int processId(JsonGenerator out, String process) throws IOException {
    Integer known = processes.get(process);
    if (known != null) {
      return known;
    }
    processes.put(process, ++lastId);
    begin(out, "M", "process_name", lastId, lastId);
    finish(out, "name", process);
    return lastId;
  }

  private int threadId(JsonGenerator out, int pid, TraceSpan span) throws IOException {
    var lane = new Lane(pid, span.threadId());
    Integer known = lanes.get(lane);
    if (known != null) {
      return known;
    }
    lanes.put(lane, ++lastId);
    begin(out, "M", "thread_name", pid, lastId);
    // Spark renames a thread for each task, and the lane serves them all.
    finish(out, "name", span.thread().replaceFirst("^Executor task launch worker.*", "tasks"));
    return lastId;
  }

  private void write(JsonGenerator out, TraceSpan span, int pid, int tid) throws IOException {
    begin(out, "X", span.name(), pid, tid);
    out.writeStringField("cat", span.kind().name().toLowerCase(Locale.ROOT));
    out.writeNumberField("ts", BigDecimal.valueOf(span.startNanos() - originNanos, 3));
    out.writeNumberField("dur", BigDecimal.valueOf(span.nanos(), 3));
    finish(out, "detail", span.detail());
  }

  private static void begin(JsonGenerator out, String phase, String name, int pid, int tid)
      throws IOException {
    out.writeRaw(",\n");
    out.writeStartObject();
    out.writeStringField("ph", phase);
    out.writeStringField("name", name);
    out.writeNumberField("pid", pid);
    out.writeNumberField("tid", tid);
  }

  private static void finish(JsonGenerator out, String key, String value) throws IOException {
    out.writeObjectFieldStart("args");
    out.writeStringField(key, value);
    out.writeEndObject();
    out.writeEndObject();
  }
}
