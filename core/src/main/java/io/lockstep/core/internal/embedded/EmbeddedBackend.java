package io.lockstep.core.internal.embedded;

import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.RankLostException;
import io.lockstep.core.internal.backend.Backend;
import io.lockstep.core.internal.backend.Staging;
import io.lockstep.core.internal.backend.Transfer;
import io.lockstep.core.internal.memory.RankMemory;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.memory.Scratch;
import io.lockstep.core.internal.net.Rendezvous;
import io.lockstep.core.internal.net.Roster;
import io.lockstep.core.internal.util.Waiter;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Drives all the transfers of an exchange from the calling thread, none of them blocking. */
public final class EmbeddedBackend implements Backend {
  private static final long STAGING_BYTES = 16 << 20;

  private final Roster roster;
  private final Scratch relay;
  private final Scratch stagingArea;
  private final Staging staging;
  private final Map<Integer, DataLink> links;

  public EmbeddedBackend(
      Rendezvous rendezvous, Roster roster, int rank, RankMemory memory, Waiter waiter) {
    this.roster = roster;
    relay = new Scratch(memory, Placement.HOST, "socket relay", SocketLink.STEP_BYTES);
    stagingArea = new Scratch(memory, Placement.HOST, "staging area", STAGING_BYTES);
    staging = new Staging(stagingArea, STAGING_BYTES, region -> region.device() == null);
    var maker =
        new Rendezvous.LinkMaker<DataLink>(
            Rendezvous.Lane.DATA, socket -> new SocketLink(socket, relay), MemoryLink::pair);
    links = rendezvous.connect(roster, rank, maker, waiter);
  }

  @Override
  public String name() {
    return "embedded";
  }

  @Override
  public Placement placement() {
    return Placement.HOST;
  }

  @Override
  public void exchange(List<Transfer> sends, List<Transfer> receives, Waiter waiter) {
    try {
      if (onHost(sends) && onHost(receives)) {
        move(sends, receives, waiter);
      } else {
        staging.exchange(sends, receives, roster.size(), (out, in) -> move(out, in, waiter));
      }
    } catch (RuntimeException | Error e) {
      links.values().forEach(DataLink::close);
      throw e;
    }
  }

  @Override
  public void close() {
    links.values().forEach(DataLink::close);
    relay.close();
    stagingArea.close();
  }

  private static boolean onHost(List<Transfer> transfers) {
    for (Transfer transfer : transfers) {
      if (transfer.region().device() != null) {
        return false;
      }
    }
    return true;
  }

  private void move(List<Transfer> sends, List<Transfer> receives, Waiter waiter) {
    List<Flow> flows = new ArrayList<>();
    sends.forEach(transfer -> flows.add(new Flow(transfer, DataLink::write)));
    receives.forEach(transfer -> flows.add(new Flow(transfer, DataLink::read)));
    while (!flows.isEmpty()) {
      long moved = 0;
      for (Flow flow : flows) {
        moved += flow.advance();
      }
      if (moved == 0) {
        waiter.idle();
      } else {
        waiter.progressed();
        flows.removeIf(flow -> flow.rest.isEmpty());
      }
    }
  }

  private interface Direction {
    long move(DataLink link, Region bytes) throws IOException;
  }

  /** A transfer under way. */
  private final class Flow {
    private final int peer;
    private final DataLink link;
    private final Direction direction;
    private Region rest;

    Flow(Transfer transfer, Direction direction) {
      this.peer = transfer.peer();
      this.link = Objects.requireNonNull(links.get(peer));
      this.direction = direction;
      this.rest = transfer.region().as(DataType.INT8);
    }

    long advance() {
      try {
        long count = direction.move(link, rest);
        rest = rest.piece(count, Long.MAX_VALUE);
        return count;
      } catch (IOException e) {
        throw new RankLostException(
            "Lost %s: %s.".formatted(roster.describe(peer), e.getMessage()));
      }
    }
  }
}
