package io.lockstep;

import static io.lockstep.Frames.counting;
import static io.lockstep.Frames.countingSums;
import static io.lockstep.Frames.withSetting;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.codahale.metrics.MetricRegistry;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lockstep.barrier.internal.spark.Scala;
import io.lockstep.barrier.testing.Sparks;
import io.lockstep.core.Buffer;
import io.lockstep.core.Communicator;
import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.testing.Mpi;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.config.Configurator;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.LoggerFactory;

/** The trace, the logs, the metrics, the live buffers and the doctor, on two executor JVMs. */
class ObservingTest {
  private static TestCluster cluster;
  private static SparkSession spark;
  private static Lockstep lockstep;

  @TempDir Path folder;

  @BeforeAll
  static void start() {
    cluster =
        new TestCluster(2, conf -> conf.set("spark.executorEnv.OMPI_MCA_pml_base_verbose", "10"));
    spark = cluster.spark;
    lockstep = cluster.lockstep;
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void oneTraceHoldsEveryRanksLoadsKernelsAndCollectives() throws IOException {
    Path file = folder.resolve("new/trace.json");
    withSetting(
        spark,
        "trace",
        file.toString(),
        () -> {
          try (DistributedMatrix x = lockstep.matrix(counting(spark, 1000, 8), "v")) {
            assertThat(x.columnSums()).isEqualTo(countingSums(1000));
          }
          lockstep.run(comm -> comm.async().broadcast(Buffer.wrap(new int[5]), 1).get());
        });

    Map<Integer, String> processes = new HashMap<>();
    Map<String, List<String>> spans = new HashMap<>();
    for (JsonNode event : new ObjectMapper().readTree(file.toFile()).get("traceEvents")) {
      int process = event.get("pid").asInt();
      if (event.get("name").asText().equals("process_name")) {
        processes.put(process, event.at("/args/name").asText().replaceFirst(" \\(.*", ""));
      } else if (event.get("ph").asText().equals("X")) {
        assertThat(event.get("dur").asDouble()).isPositive();
        spans
            .computeIfAbsent(processes.get(process), unused -> new ArrayList<>())
            .addAll(List.of(event.get("cat").asText(), event.get("name").asText()));
      }
    }
    assertThat(spans).containsOnlyKeys("driver", "rank 0", "rank 1");
    assertThat(spans.get("driver")).contains("operation");
    for (String rank : List.of("rank 0", "rank 1")) {
      assertThat(spans.get(rank))
          .contains("load", "kernel", "collective", "broadcast(INT32 x 5, root 1)");
    }
  }

  @Test
  void aTraceOrLogThatCannotBeWrittenIsRefusedWithItsSetting() throws IOException {
    String below = Files.createFile(folder.resolve("file")).resolve("below").toString();
    for (String setting : List.of("trace", "log.dir")) {
      withSetting(
          spark,
          setting,
          below,
          () ->
              assertThatThrownBy(() -> lockstep.run(Communicator::rank))
                  .hasMessageContainingAll("write", "spark.lockstep." + setting));
    }
    cluster.assertAReductionIsRight();
  }

  @Test
  void chosenRanksLogToAFileEachWithMpisOutput() throws IOException {
    Mpi.require();
    SparkSession logging = spark.newSession();
    logging.conf().set("spark.lockstep.backend", "mpi");
    logging.conf().set("spark.lockstep.log.dir", folder.toString());
    logging.conf().set("spark.lockstep.log.ranks", "1");

    Lockstep.on(logging)
        .run(
            comm -> {
              Configurator.setLevel("trainer", Level.ERROR);
              LoggerFactory.getLogger("trainer").error("two\nlines");
              return comm.allGather(new int[3]);
            });
    cluster.assertAReductionIsRight();

    assertThat(folder.toFile().list()).containsExactly("rank-1.log");
    assertThat(Files.readAllLines(folder.resolve("rank-1.log")))
        .allMatch(line -> line.contains(" [rank 1] "))
        .anyMatch(line -> line.endsWith("ERROR [rank 1] trainer: two"))
        .anyMatch(line -> line.contains("allGather(INT32 x 3) at ObservingTest.java:"))
        .anyMatch(line -> line.contains(" MPI [rank 1] ") && line.contains("ob1"));
  }

  @Test
  void sparksMetricsAndJobsShowTheWork() {
    RankFunction<Long> collectives =
        comm -> {
          comm.barrier();
          MetricRegistry registry =
              SparkEnv.get()
                  .metricsSystem()
                  .getSourcesByName("lockstep.executor")
                  .head()
                  .metricRegistry();
          return (Long) registry.getGauges().get("collectives").getValue();
        };
    long failures = cluster.count("failures");

    long before = lockstep.run(collectives).get(1);
    // The first run's return and the second one's barrier lie between.
    assertThat(lockstep.run(collectives).get(1)).isEqualTo(before + 2);
    assertThatThrownBy(() -> lockstep.run(comm -> 1 / comm.rank()))
        .hasCauseInstanceOf(ArithmeticException.class);
    assertThat(cluster.count("failures")).isEqualTo(failures + 1);

    Sparks.await(
        "the UI's store lists the run with its source line",
        () ->
            Scala.list(spark.sparkContext().statusStore().jobsList(null)).stream()
                .map(job -> job.description().toString())
                .anyMatch(text -> text.contains("Lockstep: run at ObservingTest.java:")));
  }

  @Test
  void liveBuffersAreListedUntilTheyAreClosed() {
    lockstep.run(comm -> comm.keep(comm.allocate("weights", DataType.FLOAT32, 250)).length());

    assertThat(lockstep.liveBuffers())
        .filteredOn(buffer -> buffer.name().equals("weights"))
        .allMatch(buffer -> buffer.bytes() == 1000 && buffer.placement() == Placement.HOST)
        .allMatch(buffer -> buffer.origin().startsWith("ObservingTest.java:"))
        .extracting(LiveBuffer::executor)
        .containsExactlyInAnyOrder("0", "1");

    lockstep.run(
        comm -> {
          comm.kept("weights").orElseThrow().close();
          return 0;
        });
    cluster.assertNothingIsLeft();
  }

  @Test
  void theDoctorDescribesEachExecutorAndTriesEachBackend() throws IOException {
    String mpirun = Mpi.require().mpirun().toString();

    DoctorReport report = lockstep.doctor();

    assertThat(report.problems()).isEmpty();
    assertThat(report.toString())
        .contains("All-reduce on embedded: correct on 2 ranks (the backend in use)")
        .contains("All-reduce on mpi: correct on 2 ranks", "Healthy.");
    assertThat(new ObjectMapper().readTree(report.toJson()).get("executors"))
        .hasSize(2)
        .allSatisfy(
            executor -> {
              assertThat(executor.get("address").asText()).isEqualTo("127.0.0.1");
              assertThat(executor.get("libraries").fieldNames())
                  .toIterable()
                  .containsExactly("driver", "nvrtc", "cublas", "nccl", "mpi");
              assertThat(executor.at("/libraries/mpi/path").asText()).contains(mpirun);
              assertThat(executor.at("/libraries/mpi/threadLevel").asText())
                  .isEqualTo("MPI_THREAD_FUNNELED");
            });
  }
}
