package io.lockstep.junit;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;

/** The fixtures of one annotated class or method, and the account of what they have leaked. */
final class FixtureScope {
  private static final int MAX_RANKS = 256;

  private final WithRanks wanted;
  private final Map<Class<?>, Fixture> fixtures = new HashMap<>();

  /** Leaks that have failed a test already, and must not fail the class too. */
  private final List<String> reported = new ArrayList<>();

  private List<String> beforeTest = List.of();

  FixtureScope(WithRanks wanted) {
    if (wanted.value() < 1 || wanted.value() > MAX_RANKS || wanted.timeoutSeconds() < 1) {
      throw new ExtensionConfigurationException(
          "@WithRanks takes 1 to %d ranks and a positive timeout, not %d ranks and %d s."
              .formatted(MAX_RANKS, wanted.value(), wanted.timeoutSeconds()));
    }
    this.wanted = wanted;
  }

  Object parameter(Class<?> type) {
    return fixtures
        .computeIfAbsent(
            type, key -> key == Ranks.class ? new ThreadFixture(wanted) : new SparkFixture(wanted))
        .parameter();
  }

  void beginTest() {
    beforeTest = unclosed();
  }

  void endTest() {
    failOnLeaksBeyond(beforeTest);
  }

  void end() {
    try {
      failOnLeaksBeyond(reported);
    } finally {
      fixtures.values().forEach(Fixture::close);
    }
  }

  private void failOnLeaksBeyond(List<String> excused) {
    List<String> leaks = new ArrayList<>(unclosed());
    excused.forEach(leaks::remove);
    reported.addAll(leaks);
    if (!leaks.isEmpty()) {
      var message = new StringBuilder("These were never closed. Use try-with-resources:");
      leaks.stream()
          .collect(Collectors.groupingBy(Function.identity(), Collectors.counting()))
          .forEach((leak, count) -> message.append("\n  %d x %s".formatted(count, leak)));
      throw new AssertionError(message.toString());
    }
  }

  private List<String> unclosed() {
    return fixtures.values().stream().flatMap(fixture -> fixture.unclosed().stream()).toList();
  }
}
