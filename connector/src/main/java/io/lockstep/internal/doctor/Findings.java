package io.lockstep.internal.doctor;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lockstep.barrier.internal.plan.ExecutorInfo;
import io.lockstep.barrier.internal.plan.Plan;
import io.lockstep.barrier.internal.plan.Seat;
import io.lockstep.barrier.internal.spark.SparkLine;
import io.lockstep.core.Placement;
import io.lockstep.core.internal.cuda.GpuInfo;
import io.lockstep.core.internal.natives.Component;
import io.lockstep.internal.selftest.SelfTest;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All that the doctor found, as text and as JSON. */
public final class Findings {
  private final List<Host> hosts;
  private final @Nullable Plan plan;
  private final List<Trial> trials;
  private final List<String> problems;
  private final List<String> notes;
  private final @Nullable SelfTest selfTest;

  Findings(
      List<Host> hosts,
      @Nullable Plan plan,
      List<Trial> trials,
      List<String> problems,
      List<String> notes) {
    this(hosts, plan, trials, problems, notes, null);
  }

  private Findings(
      List<Host> hosts,
      @Nullable Plan plan,
      List<Trial> trials,
      List<String> problems,
      List<String> notes,
      @Nullable SelfTest selfTest) {
    this.selfTest = selfTest;
    this.hosts = hosts;
    this.plan = plan;
    this.trials = trials;
    this.problems = List.copyOf(problems);
    this.notes = List.copyOf(notes);
  }

  Findings with(SelfTest test) {
    return new Findings(
        hosts,
        plan,
        trials,
        Stream.concat(problems.stream(), test.problems().stream()).toList(),
        notes,
        test);
  }

  boolean hasPlan() {
    return plan != null;
  }

  public List<String> problems() {
    return problems;
  }

  public ObjectNode json() {
    ObjectNode json = JsonNodeFactory.instance.objectNode().put("ok", problems.isEmpty());
    json.put("backend", plan == null ? null : plan.backend().toString());
    ArrayNode executors = json.putArray("executors");
    hosts.forEach(host -> describe(host, executors.addObject()));
    ArrayNode backends = json.putArray("backends");
    trials.forEach(
        trial ->
            backends
                .addObject()
                .put("name", trial.backend().toString())
                .put("ok", trial.problem() == null)
                .put("ranks", trial.ranks()));
    SparkLine.versions().forEach(json.putObject("versions")::put);
    if (selfTest != null) {
      selfTest.addTo(json);
    }
    problems.forEach(json.putArray("problems")::add);
    notes.forEach(json.putArray("notes")::add);
    return json;
  }

  public String text() {
    var text = new StringBuilder();
    text.append(
        SparkLine.versions().entrySet().stream()
            .map(each -> each.getKey() + " " + each.getValue())
            .collect(Collectors.joining(", ", "Versions: ", "\n\n")));
    hosts.forEach(host -> describe(host, text));
    for (Trial trial : trials) {
      text.append(
          "All-reduce on %s: %s%s\n"
              .formatted(
                  trial.backend(),
                  trial.problem() == null
                      ? "correct on %d rank%s"
                          .formatted(trial.ranks(), trial.ranks() == 1 ? "" : "s")
                      : "failed",
                  plan != null && plan.backend() == trial.backend()
                      ? " (the backend in use)"
                      : ""));
    }
    if (selfTest != null) {
      text.append(selfTest.text());
    }
    notes.forEach(note -> text.append("\nNote: ").append(note).append('\n'));
    problems.forEach(problem -> text.append("\nProblem: ").append(problem).append('\n'));
    int count = problems.size();
    return text.append(
            count == 0 ? "\nHealthy." : count == 1 ? "\n1 problem." : "\n" + count + " problems.")
        .toString();
  }

  private void describe(Host host, ObjectNode json) {
    ExecutorInfo executor = host.executor();
    json.put("id", executor.id()).put("host", executor.host()).put("address", host.address());
    json.put("cores", executor.cores())
        .put("slots", executor.slots())
        .put("sharedMemoryBytes", host.sharedMemory());
    ranks(host, seat -> true).forEach(json.putArray("ranks")::add);
    executor.gpus().forEach(json.putArray("assignedGpus")::add);
    ArrayNode gpus = json.putArray("gpus");
    for (GpuInfo gpu : host.cuda().gpus()) {
      ObjectNode node =
          gpus.addObject()
              .put("ordinal", gpu.ordinal())
              .put("uuid", gpu.uuid())
              .put("name", gpu.name())
              .put("bytes", gpu.totalBytes())
              .put("architecture", "sm_" + gpu.architecture());
      ranksOn(host, gpu).forEach(node.putArray("ranks")::add);
    }
    ObjectNode libraries = json.putObject("libraries");
    for (Component each : host.components()) {
      ObjectNode node =
          libraries
              .putObject(each.name().toLowerCase(Locale.ROOT))
              .put("version", each.version())
              .put("path", each.path())
              .put("whyNot", each.problem());
      if (each.name().equals(Host.MPI)) {
        node.put("threadLevel", threadLevel().orElse(null));
      }
    }
  }

  private void describe(Host host, StringBuilder text) {
    ExecutorInfo executor = host.executor();
    text.append(
        "Executor %s on %s (%s)\n"
            .formatted(
                executor.id(),
                executor.host(),
                Objects.requireNonNullElse(host.address(), "no address")));
    line(text, "slots", "%d, for ranks %s".formatted(executor.slots(), ranks(host, seat -> true)));
    line(
        text,
        "GPUs",
        "%s; Spark assigned %s"
            .formatted(
                host.hasGpus() ? host.cuda().gpus().size() : "none",
                executor.gpus().isEmpty() ? "none" : executor.gpus()));
    for (GpuInfo gpu : host.cuda().gpus()) {
      line(
          text,
          "GPU " + gpu.ordinal(),
          "sm_%d, %s, %d MiB, %s, for ranks %s"
              .formatted(
                  gpu.architecture(),
                  gpu.name(),
                  gpu.totalBytes() >> 20,
                  gpu.uuid(),
                  ranksOn(host, gpu)));
    }
    for (Component each : host.components()) {
      String level =
          each.name().equals(Host.MPI) ? threadLevel().map(name -> ", " + name).orElse("") : "";
      line(
          text,
          each.name(),
          each.version() == null
              ? "none that can be used"
              : each.version() + level + "  " + each.path());
    }
    line(text, "/dev/shm", (host.sharedMemory() >> 20) + " MiB free\n");
  }

  private static void line(StringBuilder text, String name, String value) {
    text.append("  %-9s %s\n".formatted(name, value));
  }

  private Optional<String> threadLevel() {
    return trials.stream().map(Trial::threadLevel).filter(Objects::nonNull).findFirst();
  }

  private List<Integer> ranksOn(Host host, GpuInfo gpu) {
    return ranks(
        host,
        seat ->
            seat.placement() == Placement.GPU
                && seat.gpuAmong(host.cuda().gpus()).equals(Optional.of(gpu)));
  }

  private List<Integer> ranks(Host host, Predicate<Seat> wanted) {
    List<Seat> seats = plan == null ? List.of() : plan.seats();
    return IntStream.range(0, seats.size())
        .filter(
            rank ->
                seats.get(rank).executor().equals(host.executor()) && wanted.test(seats.get(rank)))
        .boxed()
        .toList();
  }
}
