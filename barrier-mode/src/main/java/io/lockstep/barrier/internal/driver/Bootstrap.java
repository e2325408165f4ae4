package io.lockstep.barrier.internal.driver;

import io.lockstep.barrier.internal.executor.Briefing;
import io.lockstep.barrier.internal.executor.GpuStartException;
import io.lockstep.barrier.internal.executor.NotStartedException;
import io.lockstep.barrier.internal.plan.ExecutorInfo;
import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.barrier.internal.plan.Plan;
import io.lockstep.barrier.internal.plan.Planner;
import io.lockstep.barrier.internal.plan.Seat;
import io.lockstep.barrier.internal.plan.Survey;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.internal.net.Member;
import io.lockstep.core.internal.net.Roster;
import io.lockstep.core.internal.net.Secret;
import io.lockstep.core.internal.net.UnreachablePeerException;
import io.lockstep.core.internal.util.Deadline;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Makes a communicator in two barrier stages. In the first, each executor reports its address and
 * GPUs; in the second, the ranks connect. The addresses and the secret travel in the stages'
 * closures, because {@code BarrierTaskContext.allGather} takes a second.
 */
final class Bootstrap {
  private final Stages stages;
  private final Muster muster;
  private long generations;

  Bootstrap(Stages stages, Muster muster) {
    this.stages = stages;
    this.muster = muster;
  }

  Layout run(Briefing briefing, Deadline scheduling) {
    List<ExecutorInfo> executors = muster.executors(briefing.settings(), scheduling);
    try {
      return start(executors, briefing);
    } catch (UnreachablePeerException e) {
      if (muster
          .executors(briefing.settings(), Deadline.after(scheduling.length()))
          .containsAll(executors)) {
        throw e;
      }
      throw new NotStartedException("An executor was lost while the ranks connected.", e);
    }
  }

  private Layout start(List<ExecutorInfo> executors, Briefing briefing) {
    var planner = new Planner(briefing.settings());
    List<Survey> surveys = survey(executors, briefing);
    try {
      return connect(planner.plan(surveys), surveys, briefing);
    } catch (GpuStartException e) {
      List<Survey> again = survey(executors, briefing);
      return connect(planner.withoutGpus(again, String.valueOf(e.getMessage())), again, briefing);
    }
  }

  private List<Survey> survey(List<ExecutorInfo> executors, Briefing briefing) {
    Settings settings = briefing.settings();
    var secret = new Secret();
    List<Survey> surveys =
        stages.run(
            Stage.of("survey the executors", Stage.Kind.SET_UP, executors, briefing),
            (state, index, run) ->
                state.joining().survey(executors.get(index), executors.size(), secret, settings));
    List<Survey> spoilt =
        surveys.stream().filter(survey -> survey.spoilt() && !survey.executor().isLocal()).toList();
    if (!spoilt.isEmpty()) {
      spoilt.forEach(
          survey -> muster.replace(survey.executor(), survey.stack().problem().orElseThrow()));
      throw new NotStartedException("An executor with a spoilt GPU is being replaced.", null);
    }
    return surveys;
  }

  private Layout connect(Plan plan, List<Survey> surveys, Briefing briefing) {
    Settings settings = briefing.settings();

    List<ExecutorInfo> places = plan.seats().stream().map(Seat::executor).toList();
    Map<ExecutorInfo, Member> byExecutor =
        surveys.stream()
            .collect(
                Collectors.toMap(
                    Survey::executor,
                    survey -> new Member(survey.executor().toString(), survey.endpoint())));
    List<Member> members = places.stream().map(byExecutor::get).toList();
    long generation = ++generations;
    List<Long> tokens =
        stages.run(
            Stage.of(
                "connect %d ranks on %s".formatted(members.size(), plan.backend()),
                Stage.Kind.SET_UP,
                places,
                briefing),
            (state, rank, run) ->
                state
                    .joining()
                    .join(state, plan, new Roster(run, members), generation, rank, settings));
    return new Layout(generation, plan, tokens);
  }
}
