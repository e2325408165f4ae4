package io.lockstep.internal.doctor;

import io.lockstep.barrier.internal.driver.Cluster;
import io.lockstep.barrier.internal.executor.RapidsPool;
import io.lockstep.barrier.internal.plan.Plan;
import io.lockstep.barrier.internal.settings.BackendChoice;
import io.lockstep.barrier.internal.settings.Setting;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.LockstepException;
import io.lockstep.internal.Session;
import io.lockstep.internal.selftest.SelfTest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Examines the executors, and then tries each backend that they could run. */
public final class Doctor {
  /** A patient who has set no limits should not wait minutes to hear that something hangs. */
  private static final String SHORT_LIMIT = "45s";

  private Doctor() {}

  /** As {@link #examine}, and then the self-test, if there are ranks to run it on. */
  public static Findings examineAndTest(Session session) {
    Findings findings = examine(session);
    return findings.with(
        findings.hasPlan()
            ? SelfTest.run(session, impatient(session.settings()))
            : SelfTest.NOT_RUN);
  }

  /** A set-up that is wrong is a finding, and not an exception. */
  public static Findings examine(Session session) {
    Cluster cluster = session.cluster();
    Settings settings = impatient(session.settings());
    List<Host> hosts;
    try {
      hosts =
          List.copyOf(
              cluster
                  .<Host>onEachExecutor(
                      settings,
                      "doctor",
                      executors ->
                          (state, index, run) -> Host.examine(executors.get(index), settings))
                  .values());
    } catch (LockstepException e) {
      if (Thread.currentThread().isInterrupted()) {
        throw e;
      }
      return new Findings(
          List.of(), null, List.of(), List.of(String.valueOf(e.getMessage())), settings.warnings());
    }
    var checks = new SetupChecks(hosts, settings, RapidsPool.of(cluster.context().conf()));
    Plan plan = checks.plan().orElse(null);
    List<String> notes = new ArrayList<>(checks.notes());
    notes.addAll(settings.warnings());
    List<BackendChoice> backends = new ArrayList<>(checks.usable());
    if (plan != null) {
      // Last, so that its communicator stays for the next operation.
      backends.remove(plan.backend());
      if (checks.usable().contains(BackendChoice.NCCL) && holdsData(cluster, settings)) {
        backends.clear();
        notes.add(
            "The ranks hold data that a change between host and GPU would drop, so no other backend was tried.");
      }
      backends.add(plan.backend());
    }
    List<Trial> trials =
        backends.stream().map(backend -> Trial.run(cluster, settings, backend)).toList();
    List<String> problems =
        Stream.concat(
                checks.problems().stream(),
                trials.stream().map(Trial::problem).filter(Objects::nonNull))
            .toList();
    return new Findings(hosts, plan, trials, problems, notes);
  }

  private static Settings impatient(Settings own) {
    Settings settings = own;
    for (Setting<Duration> limit :
        List.of(Settings.SCHEDULING_TIMEOUT, Settings.BOOTSTRAP_TIMEOUT, Settings.TIMEOUT)) {
      settings = own.isSet(limit) ? settings : settings.with(limit, SHORT_LIMIT);
    }
    return settings;
  }

  private static boolean holdsData(Cluster cluster, Settings settings) {
    return cluster.liveBuffers(settings).values().stream()
        .flatMap(List::stream)
        .anyMatch(buffers -> !buffers.origin().equals("the communicator"));
  }
}
