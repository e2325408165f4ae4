package io.lockstep.internal.tools.bench;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lockstep.Lockstep;
import io.lockstep.RankFunction;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.Buffer;
import io.lockstep.core.Communicator;
import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.mpi.MpiInstallation;
import io.lockstep.core.internal.mpi.MpiSettings;
import io.lockstep.internal.tools.bench.collectives.AllReduces;
import io.lockstep.internal.tools.bench.collectives.PlainMpi.Transport;
import io.lockstep.internal.tools.bench.collectives.Samples;
import io.lockstep.internal.tools.bench.collectives.Sweep;
import java.io.File;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.SparkSession;

/** {@code bench collectives}: single collectives, against the libraries below them. */
final class CollectivesSuite {
  private static final int MEBIBYTE = 1 << 20;
  private static final int BATCHES = 30;

  private CollectivesSuite() {}

  static Suite create() {
    return new Suite("collectives")
        .add("sweep", CollectivesSuite::sweep)
        .add("mpi-64m", bench -> againstMpirun(bench, "mpi", 64, Transport.SHARED_MEMORY))
        .add("mpi-1m", bench -> againstMpirun(bench, "mpi", 1, Transport.SHARED_MEMORY))
        .add("embedded-64m", bench -> againstMpirun(bench, "embedded", 64, Transport.TCP))
        .add("embedded-8b", CollectivesSuite::againstSocket)
        .add("checks-1m", CollectivesSuite::checks)
        .add("trace", CollectivesSuite::trace)
        .add("nccl", CollectivesSuite::againstNccl);
  }

  /** On the session's own backend. It has no baseline, so it adds tables and no case. */
  private static List<CaseResult> sweep(Bench bench) {
    long most = Math.max(1024, bench.scaled(Sweep.MAX_BYTES));
    for (Sweep collective : Sweep.values()) {
      bench.progress().println("  " + collective.label());
      List<Sweep.Row> rows = bench.lockstep().run(comm -> collective.run(comm, most)).get(0);
      bench.text().append(Sweep.format(rows)).append('\n');
      var mapper = new ObjectMapper();
      rows.forEach(row -> bench.json().withArray("sweep").add(mapper.<JsonNode>valueToTree(row)));
    }
    return List.of();
  }

  private static List<CaseResult> againstMpirun(
      Bench bench, String backend, int mebibytes, Transport transport) {
    MpiSettings mpi = bench.session().settings().mpi();
    String problem = on(bench, "embedded").run(comm -> problemWith(mpi)).get(0);
    if (!problem.isEmpty()) {
      return skip(bench, problem);
    }
    long bytes = bytes(bench, mebibytes * MEBIBYTE);
    int batches = bench.scaled(BATCHES);
    return onTwoRanks(
        bench,
        "%s-%dm".formatted(backend, mebibytes),
        backend,
        comm ->
            AllReduces.besideMpirun(comm, bytes, batches, MpiInstallation.find(mpi), transport));
  }

  private static List<CaseResult> againstSocket(Bench bench) {
    int batches = bench.scaled(BATCHES);
    return onTwoRanks(
        bench, "embedded-8b", "embedded", comm -> AllReduces.besideSocket(comm, 8, batches));
  }

  /** On the session's own backend. */
  private static List<CaseResult> checks(Bench bench) {
    long bytes = bytes(bench, MEBIBYTE);
    int batches = bench.scaled(BATCHES);
    return List.of(
        measure(
            bench.lockstep(),
            "checks-1m",
            comm -> AllReduces.besideUnchecked(comm, bytes, batches)));
  }

  /** Whole runs timed on the driver, so that sending the spans and writing the file count. */
  private static List<CaseResult> trace(Bench bench) {
    File file = new File(FileUtils.getTempDirectory(), "lockstep-" + UUID.randomUUID() + ".json");
    SparkSession traced = bench.spark().newSession();
    traced.conf().set(Settings.TRACE.key(), file.getPath());
    try {
      return List.of(
          besideUntraced(
              bench, Lockstep.on(traced), "trace-1m", bytes(bench, MEBIBYTE), bench.scaled(500)),
          besideUntraced(bench, Lockstep.on(traced), "trace-8b", 8, bench.scaled(10_000)));
    } finally {
      FileUtils.deleteQuietly(file);
    }
  }

  private static CaseResult besideUntraced(
      Bench bench, Lockstep traced, String name, long bytes, int calls) {
    RankFunction<double[]> work =
        comm -> {
          Buffer data = comm.allocate("benchmark", DataType.FLOAT32, bytes / Float.BYTES);
          data.fill(comm.rank() + 1);
          for (int call = 0; call < calls; call++) {
            comm.allReduce(data, ReduceOp.AVERAGE);
          }
          return new double[] {data.getDouble(0)};
        };
    return new Race(name, () -> traced.run(work).get(0))
        .baseline("the same with no trace", () -> bench.lockstep().run(work).get(0))
        .run(bench.scaled(8), bench.scaled(20))
        .with("all-reduces in a run", calls);
  }

  private static List<CaseResult> againstNccl(Bench bench) {
    if (!bench.lockstep().run(Communicator::backend).get(0).equals("nccl")) {
      return skip(bench, "It needs the nccl backend, and so a GPU for each rank.");
    }
    int batches = bench.scaled(BATCHES);
    List<CaseResult> results = new ArrayList<>();
    for (int mebibytes : new int[] {0, 1, 64}) {
      long bytes = bytes(bench, mebibytes * MEBIBYTE);
      results.add(
          measure(
              bench.lockstep(),
              mebibytes == 0 ? "nccl-8b" : "nccl-" + mebibytes + "m",
              comm -> AllReduces.besideNccl(comm, bytes, batches)));
    }
    return results;
  }

  private static List<CaseResult> onTwoRanks(
      Bench bench, String name, String backend, RankFunction<Samples> work) {
    Lockstep lockstep = on(bench, backend);
    List<Long> processes = lockstep.run(comm -> ProcessHandle.current().pid());
    if (processes.size() != 2 || processes.get(0).equals(processes.get(1))) {
      return skip(
          bench, "It needs two ranks in two JVMs on one host, as the default master gives.");
    }
    return List.of(measure(lockstep, name, work));
  }

  private static CaseResult measure(Lockstep lockstep, String name, RankFunction<Samples> work) {
    Samples samples = lockstep.run(work).get(0);
    String best = samples.baselines().get(0);
    Map<String, Double> details = new LinkedHashMap<>();
    details.put("time over the baseline's, batch by batch", samples.medianRatioTo(best));
    samples.baselines().stream()
        .skip(1)
        .forEach(way -> details.put(way + " ms", samples.median(way)));
    return new CaseResult(
        name,
        samples.median(Samples.LOCKSTEP),
        best,
        samples.median(best),
        samples.wrong(),
        details);
  }

  private static Lockstep on(Bench bench, String backend) {
    SparkSession session = bench.spark().newSession();
    session.conf().set(Settings.BACKEND.key(), backend);
    return Lockstep.on(session);
  }

  /** A scaled size that holds whole floats, and at least two. */
  private static long bytes(Bench bench, int full) {
    return Math.max(8, bench.scaled(full) & -8);
  }

  /** Empty if Open MPI is there. */
  private static String problemWith(MpiSettings settings) {
    try {
      var unused = MpiInstallation.find(settings);
      return "";
    } catch (LockstepException e) {
      return String.valueOf(e.getMessage());
    }
  }

  private static List<CaseResult> skip(Bench bench, String reason) {
    bench.progress().println("  Skipped. " + reason);
    return List.of();
  }
}
