package io.lockstep;

import static io.lockstep.Frames.counting;
import static io.lockstep.Frames.countingSums;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.barrier.testing.Sparks;
import io.lockstep.core.Buffer;
import io.lockstep.core.CollectiveTimeoutException;
import io.lockstep.core.Communicator;
import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.RankLostException;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.testing.Processes;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/**
 * Random operations, with a random fault at a random moment in some of them. None may hang or give
 * a wrong answer, and each must succeed unless its fault excuses it. The seed fixes the script; the
 * machine's timing decides which step a fault hits.
 */
final class Chaos {
  private static final Duration HANG = Duration.ofMinutes(2);
  private static final int ROWS = 20_000;

  private enum Operation {
    RESIDENT_MATRIX,
    NEW_MATRIX,
    VECTOR,
    RETRIED_FUNCTION,
    FUNCTION,
    MAP_PARTITIONS
  }

  private enum Fault {
    NONE,
    KILL,
    TERMINATE,
    KILL_MPI,
    PAUSE,
    FREEZE,
    CANCEL,
    INTERRUPT
  }

  private final TestCluster cluster;
  private final Lockstep lockstep;
  private final long seed;
  private final Random random;
  private final Map<String, Integer> tally = new TreeMap<>();

  Chaos(TestCluster cluster, long seed) {
    this.cluster = cluster;
    this.lockstep = cluster.lockstep;
    this.seed = seed;
    this.random = new Random(seed);
  }

  /** Returns how often each fault ended in each way. */
  Map<String, Integer> run(int operations) throws InterruptedException {
    cluster.set("timeout", "8s");
    try (DistributedMatrix resident = lockstep.matrix(counting(cluster.spark, ROWS, 6), "v")) {
      for (int step = 0; step < operations; step++) {
        Operation operation = Operation.values()[random.nextInt(Operation.values().length)];
        Fault fault =
            random.nextInt(5) < 3
                ? Fault.NONE
                : Fault.values()[1 + random.nextInt(Fault.values().length - 1)];
        play(
            "seed %d, step %d: %s with %s".formatted(seed, step, operation, fault),
            operation,
            fault,
            resident);
      }
    }
    return tally;
  }

  private void play(String step, Operation operation, Fault fault, DistributedMatrix resident)
      throws InterruptedException {
    int rank = random.nextInt(cluster.size);
    int delay = random.nextInt(1 << (3 + random.nextInt(6)));
    boolean fromScratch = random.nextInt(4) == 0;
    ProcessHandle victim = fault == Fault.NONE ? null : cluster.ranks().get(rank);
    String id = victim == null ? "" : TestCluster.executorId(victim);
    if (fromScratch && victim != null) {
      assertThatThrownBy(() -> lockstep.run(comm -> 1 / comm.rank()))
          .hasCauseInstanceOf(ArithmeticException.class);
    }

    var task = new FutureTask<Void>(() -> perform(operation, resident), null);
    var driver = new Thread(task, "chaos");
    driver.start();
    driver.join(1 + delay);
    String when = driver.isAlive() || fault == Fault.NONE ? "" : " after its operation";
    strike(fault, victim, rank, driver);
    driver.join(HANG.toMillis());
    assertThat(driver.isAlive())
        .as("a hang at %s, in %s", step, Arrays.toString(driver.getStackTrace()))
        .isFalse();
    if (fault == Fault.FREEZE) {
      Processes.signal(victim, "CONT");
    } else if (fault == Fault.KILL || fault == Fault.TERMINATE) {
      cluster.awaitLoss(id);
    }

    String end = "right";
    try {
      task.get();
    } catch (ExecutionException e) {
      if (!excuses(fault, operation, e.getCause())) {
        throw new AssertionError(step, e.getCause());
      }
      end = e.getCause().getClass().getSimpleName();
    }
    tally.merge(fault + when + ": " + end, 1, Integer::sum);
  }

  private void strike(Fault fault, ProcessHandle victim, int rank, Thread driver)
      throws InterruptedException {
    switch (fault) {
      case NONE -> {}
      case KILL -> victim.destroyForcibly();
      case TERMINATE -> victim.destroy();
      case KILL_MPI ->
          TestCluster.find(
                  process ->
                      rank == 0 ? Processes.isMpirun(process) : Processes.isHelper(process, rank))
              .ifPresent(
                  process -> {
                    process.destroyForcibly();
                    Sparks.await(
                        "it has ended",
                        () ->
                            !process.isAlive() || (rank > 0 && Processes.words(process).isEmpty()));
                  });
      case PAUSE -> {
        Processes.signal(victim, "STOP");
        driver.join(1000);
        Processes.signal(victim, "CONT");
      }
      case FREEZE -> Processes.signal(victim, "STOP");
      case CANCEL -> cluster.spark.sparkContext().cancelAllJobs();
      case INTERRUPT -> driver.interrupt();
    }
  }

  private static boolean excuses(Fault fault, Operation operation, Throwable error) {
    boolean retried = operation != Operation.FUNCTION && operation != Operation.MAP_PARTITIONS;
    boolean explained =
        error instanceof LockstepException && !(error.getCause() instanceof AssertionError);
    return switch (fault) {
      case NONE, PAUSE -> false;
      case KILL, TERMINATE, KILL_MPI -> !retried && error instanceof RankLostException;
      case FREEZE -> error instanceof CollectiveTimeoutException;
      case CANCEL -> explained;
      // It may also strike in Spark's own planning or unpersisting.
      case INTERRUPT -> explained || error instanceof InterruptedException;
    };
  }

  private void perform(Operation operation, DistributedMatrix resident) {
    switch (operation) {
      case RESIDENT_MATRIX -> assertThat(resident.columnSums()).isEqualTo(countingSums(ROWS));
      case NEW_MATRIX -> cluster.assertAReductionIsRight();
      case VECTOR -> {
        try (DistributedVector indices = lockstep.range(0, ROWS)) {
          assertThat(indices.sum()).isEqualTo(countingSums(ROWS)[0]);
        }
      }
      case RETRIED_FUNCTION ->
          assertThat(lockstep.runWithRetries(Chaos::wrongSums)).containsOnly(0L);
      case FUNCTION -> assertThat(lockstep.run(Chaos::wrongSums)).containsOnly(0L);
      case MAP_PARTITIONS ->
          lockstep
              .mapPartitions(
                  counting(cluster.spark, 100, 5).javaRDD(),
                  (comm, rows) -> {
                    long[] count = {0};
                    rows.forEachRemaining(row -> count[0]++);
                    comm.allReduce(count, ReduceOp.SUM);
                    // Checked here, where it is known, because reading the result is no operation
                    // of Lockstep's.
                    assertThat(count).containsExactly(100);
                    return List.of(count[0]).iterator();
                  })
              .unpersist(false);
    }
  }

  private static long wrongSums(Communicator comm) {
    long wrong = 0;
    double[] data = new double[50_000];
    List<Buffer> buffers =
        List.of(Buffer.wrap(data), comm.allocate("chaos", DataType.FLOAT64, data.length));
    for (int round = 1; round <= 50; round++) {
      Buffer buffer = buffers.get(round % 2);
      buffer.fill(round * (comm.rank() + 1.0));
      comm.allReduce(buffer, ReduceOp.SUM);
      buffer.read(0, data);
      double expected = round * comm.size() * (comm.size() + 1) / 2.0;
      wrong += Arrays.stream(data).filter(sum -> sum != expected).count();
    }
    return wrong;
  }
}
