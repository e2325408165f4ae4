package io.lockstep;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.barrier.internal.spark.DriverInbox;
import io.lockstep.barrier.testing.Sparks;
import io.lockstep.core.Communicator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.Configurator;
import org.apache.logging.log4j.core.config.Property;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Operations that are cancelled before they have a job of their own, and in the middle of one. */
class CancellationTest {
  private static final Semaphore ENTERED = new Semaphore(0);
  private static final Semaphore RELEASED = new Semaphore(0);

  private static SparkSession spark;
  private static SparkContext context;
  private static Lockstep lockstep;

  /** An operation on a thread of its own, whose job group and tag are its name. */
  private record Started(Thread thread, FutureTask<?> result) {
    static Started as(String name, Callable<?> operation) {
      var result =
          new FutureTask<>(
              () -> {
                context.setJobGroup(name, name, false);
                context.addJobTag(name);
                return operation.call();
              });
      var thread = new Thread(result);
      thread.start();
      Sparks.await(
          "Spark knows of " + name,
          () -> result.isDone() || context.statusTracker().getJobIdsForGroup(name).length > 0);
      return new Started(thread, result);
    }

    Object get() throws Exception {
      return result.get(1, TimeUnit.MINUTES);
    }
  }

  /** One slot stays free, so that the queue, and not Spark, is what holds an operation back. */
  @BeforeAll
  static void start() {
    spark =
        SparkSession.builder()
            .config(
                Sparks.conf("local[3]")
                    .set("spark.lockstep.ranksPerExecutor", "2")
                    .set("spark.sql.extensions", "io.lockstep.LockstepExtensions")
                    .set("spark.lockstep.sql.minInputSize", "0"))
            .getOrCreate();
    context = spark.sparkContext();
    lockstep = Lockstep.on(spark);
  }

  @AfterEach
  void noJobIsLeftAndTheNextOperationWorks() {
    assertThat(lockstep.run(Communicator::rank)).containsExactly(0, 1);
    Sparks.await(
        "all jobs have ended", () -> context.statusTracker().getActiveJobIds().length == 0);
    RELEASED.drainPermits();
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  @ParameterizedTest
  @CsvSource({"group,cancelled", "tag,cancelled", "thread,interrupted", "query,cancelled"})
  void aQueuedOperationEndsAndTheOthersKeepTheirTurns(String how, String message) throws Exception {
    Started ahead = holdTheRanks("ahead of " + how);
    Started queued =
        Started.as(
            how,
            how.equals("query")
                ? () -> spark.sql("SELECT vec_sum(array(id)) FROM range(9)").collectAsList()
                : () -> lockstep.run(Communicator::rank));
    Started behind = Started.as("behind " + how, () -> lockstep.run(Communicator::size));

    switch (how) {
      case "tag" -> context.cancelJobsWithTag(how);
      case "thread" -> queued.thread().interrupt();
      default -> context.cancelJobGroup(how);
    }

    assertThatThrownBy(queued::get).hasMessageContaining(message);
    assertThat(behind.result()).isNotDone();
    RELEASED.release(2);
    assertThat(ahead.get()).isEqualTo(List.of(true, true));
    assertThat(behind.get()).isEqualTo(List.of(2, 2));
  }

  @Test
  void cancellingAllJobsEmptiesTheQueue() throws Exception {
    Started ahead = holdTheRanks("first of all");
    Started queued = Started.as("second of all", () -> lockstep.run(Communicator::rank));

    context.cancelAllJobs();

    assertThatThrownBy(ahead::get).hasMessageContaining("cancelled");
    assertThatThrownBy(queued::get).hasMessageContaining("cancelled");
  }

  @Test
  void aCancelledRankLogsNoStackTraceNorDoesItsLateProgress() throws Exception {
    List<String> traces = new CopyOnWriteArrayList<>();
    var appender =
        new AbstractAppender("traces", null, null, true, Property.EMPTY_ARRAY) {
          @Override
          public void append(LogEvent event) {
            String text = event.getMessage().getFormattedMessage();
            if (event.getThrown() != null || text.contains("\tat ")) {
              traces.add(text);
            }
          }
        };
    var root = (Logger) LogManager.getRootLogger();
    Level level = root.getLevel();
    appender.start();
    root.addAppender(appender);
    Configurator.setRootLevel(Level.WARN);
    try {
      Started running = holdTheRanks("logged");
      context.cancelJobGroup("logged");
      assertThatThrownBy(running::get).hasMessageContaining("cancelled");

      Consumer<double[]> late;
      try (var inbox = new DriverInbox(context, numbers -> {})) {
        late = inbox.address().connect();
      }
      late.accept(new double[] {1});
      assertThat(lockstep.run(Communicator::rank)).containsExactly(0, 1);
    } finally {
      Configurator.setRootLevel(level);
      root.removeAppender(appender);
    }
    assertThat(traces).isEmpty();
  }

  private static Started holdTheRanks(String name) throws InterruptedException {
    Started started =
        Started.as(
            name,
            () ->
                lockstep.run(
                    comm -> {
                      ENTERED.release();
                      return RELEASED.tryAcquire(2, TimeUnit.MINUTES);
                    }));
    assertThat(ENTERED.tryAcquire(2, 1, TimeUnit.MINUTES)).isTrue();
    return started;
  }
}
