package io.lockstep.core.internal.mpi;

import io.lockstep.core.DataType;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.control.ControlChannel;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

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

  static final int AREA_BYTES = 4 << 20;
  static final int MAX_SLOTS = 2 * ControlChannel.MAX_RANKS;

  private static final int ORDER = 0;
  private static final int BYTES = 4;
  private static final int TYPE = 8;
  private static final int OP = 12;
  private static final int ROOT = 16;
  private static final int SLOTS = 20;
  private static final int THREAD_LEVEL = 24;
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
