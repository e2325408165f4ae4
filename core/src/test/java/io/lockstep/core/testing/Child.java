package io.lockstep.core.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * A process that a test starts, with its output in a file. Closing kills it and its descendants.
 */
public final class Child implements AutoCloseable {
  private final Process process;
  private final Path log;

  public Child(List<String> command, Path folder) throws IOException {
    log = Files.createTempFile(folder, "output", ".log");
    process =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
  }

  /** The command for a JVM like this one, with more on its classpath. */
  public static List<String> java(Class<?> main, Path... more) {
    List<String> classpath = new ArrayList<>(List.of(System.getProperty("java.class.path")));
    List.of(more).forEach(path -> classpath.add(path.toString()));
    return new ArrayList<>(
        List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:-UsePerfData",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-cp",
            String.join(":", classpath),
            main.getName()));
  }

  public Process process() {
    return process;
  }

  public String output() {
    try {
      return Files.readString(log);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Its output, once it has ended with status 0. */
  public String awaitSuccess(Duration limit) throws InterruptedException {
    boolean ended = process.waitFor(limit.toMillis(), TimeUnit.MILLISECONDS);
    assertThat(ended && process.exitValue() == 0).as("success of:%n%s", output()).isTrue();
    return output();
  }

  @Override
  public void close() {
    process.descendants().forEach(ProcessHandle::destroy);
    process.destroyForcibly();
  }
}
