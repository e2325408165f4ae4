package io.lockstep.core.internal.mpi;

import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.backend.Backend;
import io.lockstep.core.internal.backend.BootstrapChannel;
import io.lockstep.core.internal.backend.Transfer;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.HostMemory;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.RankMemory;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.mpi.Mailbox.Order;
import io.lockstep.core.internal.mpi.Mailbox.Slot;
import io.lockstep.core.internal.natives.SharedPages;
import io.lockstep.core.internal.net.Roster;
import io.lockstep.core.internal.util.Waiter;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Passes regions through the mailbox, piece by piece, so any length and placement works. An
 * all-reduce or broadcast on shared pages skips those copies: the helper works on the buffer
 * itself. MPI gets the same calls either way, so each rank decides for itself.
 */
public final class MpiBackend implements Backend {
  private final MemoryPool host;
  private final Allocation budget;
  private final MpiCallClient client;
  private final Mailbox mailbox;
  private final Region area;
  private final int rank;

  /** A power of two that depends on the number of ranks alone, so both ends cut a message alike. */
  private final int slotBytes;

  MpiBackend(Supplier<MpiCallClient> start, int rank, int size, RankMemory memory) {
    host = memory.pool(Placement.HOST);
    // Never touched, so it takes no memory: it holds the mailbox's place in the budget.
    budget = host.allocate("MPI mailbox", "the communicator", DataType.INT8, Mailbox.TOTAL_BYTES);
    try {
      client = start.get();
    } catch (RuntimeException | Error e) {
      budget.release();
      throw e;
    }
    mailbox = client.mailbox();
    long address = HostMemory.addressOf(mailbox.area(0, Mailbox.AREA_BYTES));
    area = new Region(null, address, DataType.INT8, Mailbox.AREA_BYTES, null);
    this.rank = rank;
    int slots = Math.max(1, 2 * (size - 1));
    slotBytes = Math.min(Mailbox.AREA_BYTES / 2, Integer.highestOneBit(Mailbox.AREA_BYTES / slots));
  }

  /** Starts an MPI job with one helper per rank. All ranks call this together. */
  public static Backend connect(
      BootstrapChannel bootstrap,
      Roster roster,
      RankMemory memory,
      MpiSettings settings,
      Waiter waiter) {
    return new MpiBackend(
        () -> MpiJob.start(bootstrap, roster, settings, waiter),
        bootstrap.rank(),
        roster.size(),
        memory);
  }

  @Override
  public String name() {
    return "mpi";
  }

  @Override
  public Placement placement() {
    return Placement.HOST;
  }

  /** Each transfer goes at its own pace, because one peer may be waiting for another. */
  @Override
  public void exchange(List<Transfer> sends, List<Transfer> receives, Waiter waiter) {
    List<Flow> flows = new ArrayList<>();
    sends.forEach(transfer -> flows.add(new Flow(flows.size(), Slot.TO_SEND, transfer)));
    receives.forEach(transfer -> flows.add(new Flow(flows.size(), Slot.TO_RECEIVE, transfer)));
    int slots = flows.size();
    flows.forEach(Flow::post);
    while (!flows.isEmpty()) {
      boolean more = flows.stream().anyMatch(flow -> flow.rest.length() > slotBytes);
      mailbox.orderTransfers(more ? Order.FINISH_ANY : Order.FINISH_ALL, slots, slotBytes);
      client.deliver(waiter);
      flows.removeIf(Flow::advance);
    }
  }

  @Override
  public boolean allReduce(Region send, Region receive, ReduceOp op, Waiter waiter) {
    if (!computesAlike(send.type(), op)) {
      return false;
    }
    if (!onLoan(Order.ALL_REDUCE, send, receive, op, 0, waiter)) {
      inPieces(Order.ALL_REDUCE, send, send, receive, op, 0, waiter);
    }
    return true;
  }

  @Override
  public boolean reduce(
      Region send, @Nullable Region receive, ReduceOp op, int root, Waiter waiter) {
    if (!computesAlike(send.type(), op)) {
      return false;
    }
    inPieces(Order.REDUCE, send, send, receive, op, root, waiter);
    return true;
  }

  @Override
  public boolean broadcast(Region data, int root, Waiter waiter) {
    if (!onLoan(Order.BROADCAST, data, data, ReduceOp.SUM, root, waiter)) {
      Region input = rank == root ? data : null;
      inPieces(
          Order.BROADCAST, data, input, rank == root ? null : data, ReduceOp.SUM, root, waiter);
    }
    return true;
  }

  @Override
  public boolean prefersSharedPages() {
    return mailbox.takesLoans();
  }

  @Override
  public void checkAlive() {
    client.checkAlive();
  }

  @Override
  public String trouble() {
    return client.trouble();
  }

  /** The thread level that MPI gave this rank's helper, such as {@code MPI_THREAD_FUNNELED}. */
  public String threadLevel() {
    return "MPI_THREAD_" + mailbox.threadLevel();
  }

  @Override
  public void close() {
    budget.release();
    client.close();
  }

  /**
   * MPI has no 16-bit floats, its minimum and maximum drop NaN or not by the order of the operands,
   * and Open MPI's vectorized sum of bytes saturates where Java's wraps.
   */
  private static boolean computesAlike(DataType type, ReduceOp op) {
    return switch (type) {
      case INT32, INT64 -> true;
      case FLOAT32, FLOAT64 -> op == ReduceOp.SUM || op == ReduceOp.PRODUCT;
      case INT8, FLOAT16, BFLOAT16 -> false;
    };
  }

  /** Returns false, having done nothing, unless the helper can reach {@code output} itself. */
  private boolean onLoan(
      Order order, Region input, Region output, ReduceOp op, int root, Waiter waiter) {
    SharedPages pages = prefersSharedPages() ? host.sharedPagesOf(output).orElse(null) : null;
    if (pages == null) {
      return false;
    }
    input.copyTo(output);
    long offset = output.address() - pages.address();
    mailbox.orderCollective(order, 0, output.type(), op, root);
    mailbox.lend(new Mailbox.Loan(pages.serial(), pages.descriptor(), offset, output.bytes()));
    client.deliver(waiter);
    mailbox.lend(null);
    return true;
  }

  private void inPieces(
      Order order,
      Region shape,
      @Nullable Region input,
      @Nullable Region output,
      ReduceOp op,
      int root,
      Waiter waiter) {
    DataType type = shape.type();
    Region results =
        area.piece(order == Order.REDUCE ? Mailbox.AREA_BYTES / 2 : 0, Mailbox.PIECE_BYTES);
    long most = Mailbox.PIECE_BYTES / type.bytes();
    for (long at = 0; at < shape.length(); at += most) {
      int bytes = (int) shape.piece(at, most).bytes();
      if (input != null) {
        input.piece(at, most).copyTo(area);
      }
      mailbox.orderCollective(order, bytes, type, op, root);
      client.deliver(waiter);
      if (output != null) {
        results.slice(0, bytes).as(type).copyTo(output.piece(at, most));
      }
    }
  }

  /** A transfer under way, with the first piece of its {@code rest} in its slot. */
  private final class Flow {
    private final int slot;
    private final Slot direction;
    private final int peer;
    private Region rest;

    Flow(int slot, Slot direction, Transfer transfer) {
      this.slot = slot;
      this.direction = direction;
      this.peer = transfer.peer();
      this.rest = transfer.region().as(DataType.INT8);
    }

    void post() {
      if (direction == Slot.TO_SEND) {
        rest.piece(0, slotBytes).copyTo(staged());
      }
      mailbox.fillSlot(slot, direction, peer, (int) staged().length());
    }

    /** Moves on if the piece is done, and tells whether it was the last. */
    boolean advance() {
      if (mailbox.state(slot) != Slot.DONE) {
        return false;
      }
      if (direction == Slot.TO_RECEIVE) {
        staged().copyTo(rest);
      }
      rest = rest.piece(slotBytes, Long.MAX_VALUE);
      if (!rest.isEmpty()) {
        post();
      }
      return rest.isEmpty();
    }

    private Region staged() {
      return area.slice((long) slot * slotBytes, Math.min(slotBytes, rest.length()));
    }
  }
}
