package io.lockstep.barrier.internal.settings;

import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.network.util.JavaUtils;
import org.jspecify.annotations.Nullable;

/**
 * One setting's definition.
 *
 * @param fallback the default as a user would write it, or null if it depends on the set-up
 * @param expected what a good value looks like, for the error about a bad one
 */
public record Setting<T>(
    String key,
    @Nullable String fallback,
    String description,
    String expected,
    Function<String, T> parser) {
  static final String PREFIX = "spark.lockstep.";

  static Setting<String> text(String name, String description) {
    return new Setting<>(PREFIX + name, null, description, "text", value -> value);
  }

  static Setting<Duration> time(String name, String fallback, String description) {
    return new Setting<>(
        PREFIX + name,
        fallback,
        description,
        "a time above zero, such as 30s or 5m",
        // As in Spark's own timeouts, a bare number counts seconds.
        value ->
            Duration.ofMillis(
                atLeast(1, JavaUtils.timeStringAsMs(value.matches("\\d+") ? value + "s" : value))));
  }

  static Setting<Long> size(String name, @Nullable String fallback, String description) {
    return new Setting<>(
        PREFIX + name,
        fallback,
        description,
        "a size, such as 512m or 2g",
        value -> atLeast(0, JavaUtils.byteStringAsBytes(value)));
  }

  static Setting<Integer> count(
      String name, @Nullable String fallback, int least, String description) {
    return new Setting<>(
        PREFIX + name,
        fallback,
        description,
        "a whole number from " + least,
        value -> (int) atLeast(least, Integer.parseInt(value)));
  }

  static Setting<List<Integer>> counts(String name, String description) {
    return new Setting<>(
        PREFIX + name,
        null,
        description,
        "whole numbers from 0, such as 0,3",
        value ->
            Stream.of(value.split(",", -1))
                .map(each -> (int) atLeast(0, Integer.parseInt(each.strip())))
                .toList());
  }

  static Setting<Boolean> flag(String name, String fallback, String description) {
    return new Setting<>(
        PREFIX + name,
        fallback,
        description,
        "true or false",
        value -> {
          if (!value.equalsIgnoreCase("true") && !value.equalsIgnoreCase("false")) {
            throw new IllegalArgumentException();
          }
          return Boolean.valueOf(value);
        });
  }

  private static long atLeast(long least, long value) {
    if (value < least) {
      throw new IllegalArgumentException();
    }
    return value;
  }
}
