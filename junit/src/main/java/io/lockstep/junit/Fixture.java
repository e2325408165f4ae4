package io.lockstep.junit;

import java.util.List;

/** Ranks that have been started for tests. */
sealed interface Fixture extends AutoCloseable permits SparkFixture, ThreadFixture {
  /** What the tests are given. */
  Object parameter();

  /** One line for each thing that has been made and not closed. A line stays until it is closed. */
  List<String> unclosed();

  @Override
  void close();
}
