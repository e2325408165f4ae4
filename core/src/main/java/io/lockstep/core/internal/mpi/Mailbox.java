package io.lockstep.core.internal.mpi;

import io.lockstep.core.DataType;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.control.ControlChannel;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * The memory between a rank and whatever calls MPI for it: one order, a table of slots, and an area
 * for data. The two sides take turns, so nothing here is synchronized. A <em>slot</em> is one
 * transfer's share of the area, and holds one piece of it at a time.
 */
@SuppressWarnings("EnumOrdinal") // Both sides run the same jar.
final class Mailbox {
  enum Order {
    /** In place, at the start of the area. */
    ALL_REDUCE,
    /** From the area's first half to the root's second half. */
    REDUCE,
    BROADCAST,
    /** Start the slots that ask for it, and return once any slot is done. */
    FINISH_ANY,
    /** The same, but once all are. */
    FINISH_ALL
  }

  enum Slot {
    DONE,
    TO_SEND,
    TO_RECEIVE,
    UNDER_WAY
  }

  /** Part of a buffer in the rank's shared pages, on which a collective works in place. */
  record Loan(long serial, int descriptor, long offset, long bytes) {}

  static final int AREA_BYTES = 4 << 20;

  /**
   * What one call of a collective takes, on every rank and wherever its data is. Long enough to
   * hide the hand-over to the helper, and short enough to stay in the cache.
   */
  static final int PIECE_BYTES = 1 << 20;

  static final int MAX_SLOTS = 2 * ControlChannel.MAX_RANKS;

  private static final int ORDER = 0;
  private static final int BYTES = 4;
  private static final int TYPE = 8;
  private static final int OP = 12;
  private static final int ROOT = 16;
  private static final int SLOTS = 20;
  private static final int THREAD_LEVEL = 24;
  private static final int LOAN_DESCRIPTOR = 28;
  private static final int LOAN_SERIAL = 32;
  private static final int LOAN_OFFSET = 40;
  private static final int LOAN_BYTES = 48;
  private static final int TAKES_LOANS = 56;
  private static final int TABLE = 64;
  private static final int ROW = 12;
  private static final int ROW_PEER = 4;
  private static final int ROW_BYTES = 8;
  private static final int AREA = 4096 + MAX_SLOTS * 16;

  static final int TOTAL_BYTES = AREA + AREA_BYTES;

  private final ByteBuffer memory;

  Mailbox(ByteBuffer memory) {
    this.memory = memory.order(ByteOrder.nativeOrder());
  }

  void orderCollective(Order order, int bytes, DataType type, ReduceOp op, int root) {
    memory.putInt(ORDER, order.ordinal()).putInt(BYTES, bytes).putInt(ROOT, root);
    memory.putInt(TYPE, type.ordinal()).putInt(OP, op.ordinal());
  }

  /** Until it is withdrawn with null, collectives work on this instead of the area. */
  void lend(@Nullable Loan loan) {
    memory.putLong(LOAN_BYTES, loan == null ? 0 : loan.bytes());
    if (loan != null) {
      memory.putLong(LOAN_SERIAL, loan.serial()).putInt(LOAN_DESCRIPTOR, loan.descriptor());
      memory.putLong(LOAN_OFFSET, loan.offset());
    }
  }

  @Nullable Loan loan() {
    long bytes = memory.getLong(LOAN_BYTES);
    return bytes == 0
        ? null
        : new Loan(
            memory.getLong(LOAN_SERIAL),
            memory.getInt(LOAN_DESCRIPTOR),
            memory.getLong(LOAN_OFFSET),
            bytes);
  }

  void setTakesLoans(boolean takes) {
    memory.putInt(TAKES_LOANS, takes ? 1 : 0);
  }

  boolean takesLoans() {
    return memory.getInt(TAKES_LOANS) != 0;
  }

  void orderTransfers(Order order, int slots, int bytesPerSlot) {
    memory.putInt(ORDER, order.ordinal()).putInt(SLOTS, slots).putInt(BYTES, bytesPerSlot);
  }

  void fillSlot(int slot, Slot state, int peer, int bytes) {
    mark(slot, state);
    memory.putInt(row(slot) + ROW_PEER, peer).putInt(row(slot) + ROW_BYTES, bytes);
  }

  void mark(int slot, Slot state) {
    memory.putInt(row(slot), state.ordinal());
  }

  void setThreadLevel(MpiBindings.ThreadLevel level) {
    memory.putInt(THREAD_LEVEL, level.ordinal());
  }

  MpiBindings.ThreadLevel threadLevel() {
    return MpiBindings.ThreadLevel.values()[memory.getInt(THREAD_LEVEL)];
  }

  Order order() {
    return Order.values()[memory.getInt(ORDER)];
  }

  /** The size of a collective's data, or of each slot. */
  int bytes() {
    return memory.getInt(BYTES);
  }

  DataType type() {
    return DataType.values()[memory.getInt(TYPE)];
  }

  ReduceOp op() {
    return ReduceOp.values()[memory.getInt(OP)];
  }

  int root() {
    return memory.getInt(ROOT);
  }

  int slots() {
    return memory.getInt(SLOTS);
  }

  Slot state(int slot) {
    return Slot.values()[memory.getInt(row(slot))];
  }

  int peer(int slot) {
    return memory.getInt(row(slot) + ROW_PEER);
  }

  ByteBuffer piece(int slot) {
    return area(slot * bytes(), memory.getInt(row(slot) + ROW_BYTES));
  }

  ByteBuffer area(int offset, int bytes) {
    return memory.slice(AREA + offset, bytes).order(ByteOrder.nativeOrder());
  }

  private static int row(int slot) {
    return TABLE + slot * ROW;
  }
}
