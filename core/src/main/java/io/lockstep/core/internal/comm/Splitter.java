package io.lockstep.core.internal.comm;

import io.lockstep.core.Communicator;
import io.lockstep.core.internal.backend.Backend;
import io.lockstep.core.internal.backend.Wire;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** Splits one group. Its members count their splits alike, which gives each result a common id. */
final class Splitter {
  private final Run run;
  private final Group parent;
  private int splits;

  Splitter(Run run, Group parent) {
    this.run = run;
    this.parent = parent;
  }

  Call<Communicator> split(int color, int key) {
    return new Call<>(
        "split()", parent.withAll(peer -> "split()"), wire -> split(wire, color, key));
  }

  private Communicator split(Wire wire, int color, int key) {
    long[] choices =
        ObjectCalls.allGather(wire, ((long) color << Integer.SIZE) | Integer.toUnsignedLong(key));
    List<Integer> members =
        IntStream.range(0, parent.size())
            .filter(rank -> (int) (choices[rank] >> Integer.SIZE) == color)
            .boxed()
            .sorted(Comparator.comparingInt(rank -> (int) choices[rank]))
            .toList();
    Backend backend = parent.backend().split(members, wire.waiter());
    run.closeWithRun(backend);
    String id =
        "%s%d (colour %d)"
            .formatted(parent.id().isEmpty() ? "" : parent.id() + ", ", ++splits, color);
    List<Integer> worldRanks = members.stream().map(parent.worldRanks()::get).toList();
    return new RankCommunicator(
        run, new Group(id, worldRanks, members.indexOf(parent.rank()), backend));
  }
}
