package io.lockstep.barrier.internal.plan;

import io.lockstep.barrier.internal.settings.BackendChoice;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.LockstepException;
import io.lockstep.core.Placement;
import io.lockstep.core.internal.control.ControlChannel;
import io.lockstep.core.internal.cuda.GpuInfo;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Chooses the backend and seats the ranks. */
public final class Planner {
  private final Settings settings;
  private final BackendChoice asked;

  public Planner(Settings settings) {
    this.settings = settings;
    this.asked = settings.get(Settings.BACKEND);
  }

  /**
   * Whether the executor must look for GPUs. Unasked, it leaves alone those Spark did not give it.
   */
  public boolean needsGpuSurvey(ExecutorInfo executor) {
    return asked == BackendChoice.NCCL
        || (asked == BackendChoice.AUTO
            && (executor.isLocal()
                || !executor.gpus().isEmpty()
                || settings.get(Settings.GPU_SHARED)));
  }

  public Plan plan(List<Survey> surveys) {
    Plan plan = choose(surveys);
    for (Seat seat : plan.seats()) {
      if (seat.index() >= seat.executor().slots()) {
        throw tooFewSlots(
            seat.executor(),
            plan.seats().stream().filter(each -> each.executor().equals(seat.executor())).count());
      }
    }
    if (plan.seats().size() > ControlChannel.MAX_RANKS) {
      throw new LockstepException(
          "There would be %d ranks, and the limit is %d. Use fewer executors, or lower %s."
              .formatted(
                  plan.seats().size(),
                  ControlChannel.MAX_RANKS,
                  Settings.RANKS_PER_EXECUTOR.key()));
    }
    return plan;
  }

  private Plan choose(List<Survey> surveys) {
    String byName = Settings.BACKEND.key() + " asks for it";
    if (asked == BackendChoice.MPI || asked == BackendChoice.EMBEDDED) {
      return new Plan(asked, byName, seats(surveys, Placement.HOST));
    }
    List<Seat> onGpus = seats(surveys, Placement.GPU);
    Optional<String> problem = ncclProblem(surveys, onGpus);
    if (problem.isEmpty()) {
      return new Plan(
          BackendChoice.NCCL,
          asked == BackendChoice.NCCL ? byName : "every rank has a GPU, and NCCL loads",
          onGpus);
    }
    if (asked == BackendChoice.NCCL) {
      throw new LockstepException(
          "The nccl backend cannot start: %s\nTo run without it, set %s to auto or embedded."
              .formatted(problem.get(), Settings.BACKEND.key()));
    }
    return new Plan(BackendChoice.EMBEDDED, problem.get(), seats(surveys, Placement.HOST));
  }

  private List<Seat> seats(List<Survey> surveys, Placement placement) {
    List<Seat> seats = new ArrayList<>();
    for (Survey survey : surveys) {
      ExecutorInfo executor = survey.executor();
      List<String> gpus = executor.gpus();
      int count =
          settings.find(Settings.RANKS_PER_EXECUTOR).orElseGet(() -> usualCount(survey, placement));
      if (count > ControlChannel.MAX_RANKS && count > executor.slots()) {
        throw tooFewSlots(executor, count);
      }
      for (int i = 0; i < count; i++) {
        seats.add(
            new Seat(
                executor,
                i,
                gpus.isEmpty() ? null : gpus.get(i % gpus.size()),
                placement,
                Math.max(1, executor.cores() / count)));
      }
    }
    return seats;
  }

  private static int usualCount(Survey survey, Placement placement) {
    ExecutorInfo executor = survey.executor();
    if (!executor.isLocal()) {
      return Math.max(1, executor.gpus().size());
    }
    int most = placement == Placement.GPU ? survey.gpus().size() : ControlChannel.MAX_RANKS;
    return Math.max(1, Math.min(most, executor.slots()));
  }

  private Optional<String> ncclProblem(List<Survey> surveys, List<Seat> seats) {
    Map<ExecutorInfo, List<GpuInfo>> visible = new HashMap<>();
    for (Survey survey : surveys) {
      if (survey.ncclProblem() != null) {
        return Optional.of("on %s, %s".formatted(survey.executor(), survey.ncclProblem()));
      }
      visible.put(survey.executor(), survey.gpus());
    }
    Map<String, Seat> owners = new HashMap<>();
    for (Seat seat : seats) {
      List<GpuInfo> gpus = visible.getOrDefault(seat.executor(), List.of());
      Optional<GpuInfo> gpu = seat.gpuAmong(gpus);
      if (gpu.isEmpty()) {
        return Optional.of(
            "Spark gave %s the GPU '%s', but CUDA sees %d there. Make the discovery script print ordinals from 0, or UUIDs."
                .formatted(seat.executor(), seat.gpu(), gpus.size()));
      }
      Seat other = owners.put(gpu.get().uuid(), seat);
      if (other != null && other.executor().equals(seat.executor())) {
        return Optional.of(
            "two ranks of %s would share %s, which NCCL refuses within one process. Lower %s to the number of GPUs."
                .formatted(seat.executor(), gpu.get().uuid(), Settings.RANKS_PER_EXECUTOR.key()));
      }
      if (other != null && !settings.get(Settings.GPU_SHARED)) {
        return Optional.of(
            "%s and %s would share %s. Give each its own with spark.executor.resource.gpu.amount, or, for tests, set %s=true."
                .formatted(
                    other.executor(),
                    seat.executor(),
                    gpu.get().uuid(),
                    Settings.GPU_SHARED.key()));
      }
    }
    return Optional.empty();
  }

  private static LockstepException tooFewSlots(ExecutorInfo executor, long ranks) {
    return new LockstepException(
        "There are more ranks than slots: %s would hold %d ranks, which must run at once, but it has slots for %d. Lower %s, or %s."
            .formatted(
                executor,
                ranks,
                executor.slots(),
                Settings.RANKS_PER_EXECUTOR.key(),
                executor.isLocal()
                    ? "use the master local[" + ranks + "]"
                    : "raise spark.executor.cores, or lower spark.task.cpus or spark.task.resource.gpu.amount"));
  }
}
