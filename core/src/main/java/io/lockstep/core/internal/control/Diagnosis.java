package io.lockstep.core.internal.control;

import static java.util.stream.Collectors.joining;

import io.lockstep.core.internal.net.Roster;
import io.lockstep.core.internal.util.Deadline;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Words the failures of a communicator. */
final class Diagnosis {
  private static final String POINT_TO_POINT =
      "A send waits for its receive. Where ranks both send and receive, use sendReceive.";

  private Diagnosis() {}

  static Failure mismatch(ControlChannel channel, long number, Map<Integer, CallNote> calls) {
    boolean pointToPoint =
        calls.values().stream().allMatch(call -> call.text().startsWith("send("));
    boolean refused = calls.values().stream().anyMatch(call -> call.text().contains(" refused: "));
    String cure =
        pointToPoint
            ? POINT_TO_POINT
            : refused
                ? "Correct the argument that was refused."
                : "Every rank must call the same collectives in the same order, with the same type, length,"
                    + " operator and root. Look for one inside an `if`.";
    return new Failure(
        Failure.Kind.MISMATCH,
        "Ranks disagree at collective %d:\n%s%s%s"
            .formatted(
                number, table(channel.roster(), calls), cure, recorded(channel, calls.keySet())));
  }

  static Failure deadlock(ControlChannel channel, Map<Integer, CallNote> cycle) {
    return new Failure(
        Failure.Kind.MISMATCH,
        "Ranks wait for each other in a circle:\n%s%s Calls on split communicators need one order on all ranks.%s"
            .formatted(
                table(channel.roster(), cycle), POINT_TO_POINT, recorded(channel, cycle.keySet())));
  }

  /** {@code absent} never sent their signatures. Others may have frozen after sending theirs. */
  static Failure timeout(
      ControlChannel channel, String what, Deadline deadline, List<Integer> absent) {
    var text =
        new StringBuilder(
            "%s timed out on %s after %s.\n"
                .formatted(what, channel.roster().describe(channel.rank()), deadline));
    for (int rank = 0; rank < channel.size(); rank++) {
      String state = absent.contains(rank) ? "has not arrived" : stateOf(channel, rank);
      if (!state.isEmpty()) {
        text.append(
            "  %s %s. Its last call: %s\n"
                .formatted(
                    channel.roster().describe(rank),
                    state,
                    channel.callsOf(rank).last().map(CallNote::toString).orElse("none")));
      }
    }
    text.append(
        "If a rank is only slow, raise spark.lockstep.timeout. Otherwise see whether its process is frozen or cut off.");
    text.append(recorded(channel, IntStream.range(0, channel.size()).boxed().toList()));
    return new Failure(Failure.Kind.TIMEOUT, text.toString());
  }

  static Failure lost(Roster roster, Peer peer) {
    return new Failure(
        Failure.Kind.LOST,
        "Lost %s: %s. Its last call: %s. Its executor's log should say why."
            .formatted(
                roster.describe(peer.rank),
                peer.end,
                peer.calls.last().map(CallNote::toString).orElse("none")));
  }

  /** What is wrong with a rank that has arrived; empty if it is only waiting too. */
  private static String stateOf(ControlChannel channel, int rank) {
    String trouble;
    if (rank == channel.rank()) {
      trouble = channel.trouble();
    } else {
      Peer peer = channel.peer(rank);
      long silence = System.nanoTime() - peer.lastHeardNanos;
      if (silence > 2 * Agreement.REPORT_NANOS) {
        return "has been silent for %.1fs".formatted(silence / 1e9);
      }
      trouble = peer.stalled == null ? "" : peer.stalled.trouble();
    }
    return trouble.isEmpty() ? "" : "is held up: " + trouble;
  }

  /** One line for each different call, with the ranks that made it. */
  private static String table(Roster roster, Map<Integer, CallNote> calls) {
    Map<List<String>, List<Integer>> rows = new LinkedHashMap<>();
    calls.forEach(
        (rank, call) ->
            rows.computeIfAbsent(List.of(call.text(), call.site()), unused -> new ArrayList<>())
                .add(rank));
    int ranksWidth =
        rows.values().stream().mapToInt(ranks -> ranks(ranks).length()).max().orElse(1);
    int callWidth = rows.keySet().stream().mapToInt(call -> call.get(0).length()).max().orElse(1);
    String layout = "  %-" + ranksWidth + "s  %-" + callWidth + "s  at %s%s\n";
    var table = new StringBuilder();
    rows.forEach(
        (call, ranks) ->
            table.append(
                String.format(
                    layout,
                    ranks(ranks),
                    call.get(0),
                    call.get(1),
                    ranks.size() == 1 ? "  (" + roster.label(ranks.get(0)) + ")" : "")));
    return table.toString();
  }

  /** The flight recorders of these ranks, with equal ones shown once. */
  private static String recorded(ControlChannel channel, Collection<Integer> ranks) {
    Map<List<CallNote>, List<Integer>> histories = new LinkedHashMap<>();
    ranks.forEach(
        rank ->
            histories
                .computeIfAbsent(channel.callsOf(rank).oldestFirst(), unused -> new ArrayList<>())
                .add(rank));
    var text = new StringBuilder();
    histories.forEach(
        (calls, who) -> {
          text.append("\nLast calls of ")
              .append(ranks(who))
              .append(calls.isEmpty() ? ": none" : ":");
          calls.forEach(call -> text.append("\n  %4d  %s".formatted(call.number(), call)));
        });
    return text.toString();
  }

  private static String ranks(List<Integer> ranks) {
    return (ranks.size() == 1 ? "rank " : "ranks ")
        + ranks.stream().map(String::valueOf).collect(joining(", "));
  }
}
