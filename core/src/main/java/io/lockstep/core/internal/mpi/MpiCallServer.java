package io.lockstep.core.internal.mpi;

import io.lockstep.core.internal.mpi.Mailbox.Order;
import io.lockstep.core.internal.mpi.Mailbox.Slot;
import io.lockstep.core.internal.mpi.MpiBindings.Form;
import io.lockstep.core.internal.util.Waiter;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BooleanSupplier;

/** Turns the orders in a mailbox into MPI calls. */
final class MpiCallServer {
  /** MPI moves data only while it is polled, so a turn that may end in a sleep polls many times. */
  private static final int POLLS_PER_TURN = 64;

  private final MpiBindings mpi;
  private final Mailbox mailbox;
  private final Map<Integer, Object> requestsBySlot = new HashMap<>();

  MpiCallServer(MpiBindings mpi, Mailbox mailbox) {
    this.mpi = mpi;
    this.mailbox = mailbox;
  }

  /** With MPI's blocking calls, its fastest. Only the end of the process cuts them short. */
  void carryOut(Windows windows) {
    Mailbox.Loan loan = mailbox.loan();
    if (loan != null) {
      for (long at = 0; at < loan.bytes(); at += Mailbox.PIECE_BYTES) {
        collective(Form.BLOCKING, windows.piece(loan, at));
      }
    } else if (isCollective()) {
      collective(Form.BLOCKING, mailbox.area(0, mailbox.bytes()));
    } else {
      startSlots();
      while (!slotsAreFinished()) {
        mpi.waitAny(new ArrayList<>(requestsBySlot.values()));
      }
    }
  }

  /** With calls that return at once, so that the waiter can end the wait. */
  void carryOut(Waiter waiter) {
    if (isCollective()) {
      Object request = collective(Form.IMMEDIATE, mailbox.area(0, mailbox.bytes()));
      poll(() -> mpi.test(request), waiter);
    } else {
      startSlots();
      poll(this::slotsAreFinished, waiter);
    }
  }

  boolean hasTransfersUnderWay() {
    return !requestsBySlot.isEmpty();
  }

  static void poll(BooleanSupplier done, Waiter waiter) {
    for (int polls = 1; !done.getAsBoolean(); polls++) {
      if (polls % POLLS_PER_TURN == 0) {
        waiter.idle();
      }
    }
    waiter.progressed();
  }

  private boolean isCollective() {
    return mailbox.order() != Order.FINISH_ANY && mailbox.order() != Order.FINISH_ALL;
  }

  private Object collective(Form form, ByteBuffer data) {
    return switch (mailbox.order()) {
      case ALL_REDUCE -> mpi.allReduce(form, data, mailbox.type(), mailbox.op());
      case REDUCE -> {
        ByteBuffer result = mailbox.area(Mailbox.AREA_BYTES / 2, mailbox.bytes());
        yield mpi.reduce(form, data, result, mailbox.type(), mailbox.op(), mailbox.root());
      }
      default -> mpi.broadcast(form, data, mailbox.root());
    };
  }

  private void startSlots() {
    for (int slot = 0; slot < mailbox.slots(); slot++) {
      Slot state = mailbox.state(slot);
      if (state == Slot.TO_SEND || state == Slot.TO_RECEIVE) {
        requestsBySlot.put(
            slot,
            state == Slot.TO_SEND
                ? mpi.startSend(mailbox.piece(slot), mailbox.peer(slot))
                : mpi.startReceive(mailbox.piece(slot), mailbox.peer(slot)));
        mailbox.mark(slot, Slot.UNDER_WAY);
      }
    }
  }

  /** Marks the slots that are done, and tells whether that is enough for the order. */
  private boolean slotsAreFinished() {
    boolean any = requestsBySlot.entrySet().removeIf(this::markIfDone);
    return requestsBySlot.isEmpty() || (any && mailbox.order() == Order.FINISH_ANY);
  }

  private boolean markIfDone(Map.Entry<Integer, Object> request) {
    boolean done = mpi.test(request.getValue());
    if (done) {
      mailbox.mark(request.getKey(), Slot.DONE);
    }
    return done;
  }
}
