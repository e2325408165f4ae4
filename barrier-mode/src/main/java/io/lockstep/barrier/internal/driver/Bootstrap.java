package io.lockstep.barrier.internal.driver;

import io.lockstep.barrier.internal.executor.Briefing;
import io.lockstep.barrier.internal.plan.ExecutorInfo;
import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.barrier.internal.plan.Plan;
import io.lockstep.barrier.internal.plan.Planner;
import io.lockstep.barrier.internal.plan.Survey;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.internal.net.Member;
import io.lockstep.core.internal.net.Roster;
import io.lockstep.core.internal.net.Secret;
import io.lockstep.core.internal.util.Deadline;
import java.util.List;

/**
 * Makes a communicator in two barrier stages. In the first, each executor reports its address and
 * GPUs; in the second, the ranks connect. The addresses and the secret travel in the stages'
 * closures, because {@code BarrierTaskContext.allGather} takes a second.
 */
final class Bootstrap {
  private Bootstrap() {}

  static Layout run(
      Stages stages,
      List<ExecutorInfo> executors,
      Briefing briefing,
      long generation,
      Deadline scheduling) {
    Settings settings = briefing.settings();
    var secret = new Secret();
    List<Survey> surveys =
        stages.run(
            "survey the executors",
            executors,
            briefing,
            scheduling,
            (state, index, run) ->
                state.joining().survey(executors.get(index), executors.size(), secret, settings));
    Plan plan = new Planner(settings).plan(surveys);
    List<ExecutorInfo> places = plan.seats().stream().map(seat -> seat.executor()).toList();
    List<Member> members =
        places.stream()
            .map(
                place ->
                    new Member(place.toString(), surveys.get(executors.indexOf(place)).endpoint()))
            .toList();
    List<Long> tokens =
        stages.run(
            "connect %d ranks on %s".formatted(members.size(), plan.backend()),
            places,
            briefing,
            Deadline.after(scheduling.length()),
            (state, rank, run) ->
                state
                    .joining()
                    .join(state, plan, new Roster(run, members), generation, rank, settings));
    return new Layout(generation, plan, tokens);
  }
}
