package io.lockstep.core.internal.comm;

import io.lockstep.core.Buffer;
import io.lockstep.core.Communicator;
import io.lockstep.core.CommunicatorAbortedException;
import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.internal.backend.Backend;
import io.lockstep.core.internal.backend.Wire;
import io.lockstep.core.internal.control.Agreement;
import io.lockstep.core.internal.control.CallNote;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.memory.ManagedBuffer;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.RankMemory;
import io.lockstep.core.internal.observe.TraceSpan;
import io.lockstep.core.internal.observe.Tracer;
import io.lockstep.core.internal.util.CallSite;
import java.time.Duration;
import java.util.Deque;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One rank's part in one run: it owns the calls, buffers and splits of the rank's function. */
final class Run implements AutoCloseable {
  /** Whether a call's caller waits for it. */
  enum Mode {
    BLOCKING,
    ASYNC
  }

  private final World world;
  private final Group everyone;
  private final Duration timeout;
  private final Runnable checkCancelled;
  private final CallQueue queue;
  private final Thread thread = Thread.currentThread();
  private final Tracer tracer = Tracer.current();
  private final Set<Allocation> buffers = ConcurrentHashMap.newKeySet();
  private final Deque<Backend> splits = new ConcurrentLinkedDeque<>();
  private long calls;
  private volatile boolean closed;

  /** The function has been thrown the communicator's failure, and may have dealt with it. */
  private volatile boolean failureThrown;

  private volatile @Nullable Throwable abandonedFor;

  Run(World world, Duration timeout, Runnable checkCancelled) {
    this.world = world;
    this.timeout = timeout;
    this.checkCancelled = checkCancelled;
    this.queue = new CallQueue(world.progress, timeout);
    this.everyone =
        new Group(
            "",
            IntStream.range(0, world.control.size()).boxed().toList(),
            world.control.rank(),
            world.backend);
  }

  Communicator communicator() {
    return new RankCommunicator(this, everyone);
  }

  RankMemory memory() {
    checkOpen();
    return world.memory;
  }

  /** Checks a call's arguments with {@code prepare}, and puts it in the queue. */
  <T> CompletableFuture<T> dispatch(
      Group group, Mode mode, String method, Function<Arguments, Call<T>> prepare) {
    checkOpen();
    String site = CallSite.find();
    var arguments = new Arguments(group, method, site);
    Call<T> call;
    try {
      call = prepare.apply(arguments);
    } catch (RuntimeException refusal) {
      arguments.release();
      refuse(group, method, site, refusal);
      throw refusal;
    }
    Supplier<T> work =
        () -> {
          try {
            return execute(group, call, site);
          } finally {
            arguments.release();
          }
        };
    if (mode == Mode.ASYNC) {
      return queue.submit(work);
    }
    try {
      return CompletableFuture.completedFuture(queue.runNow(work));
    } catch (RuntimeException e) {
      failureThrown = true;
      throw e;
    }
  }

  Buffer allocate(String name, DataType type, long length, Placement placement) {
    MemoryPool pool = memory().pool(placement);
    Allocation allocation =
        world.backend.prefersSharedPages()
            ? pool.allocateShared(name, CallSite.find(), type, length)
            : pool.allocate(name, CallSite.find(), type, length);
    if (buffers.size() % 64 == 63) {
      buffers.removeIf(Allocation::isClosed);
    }
    buffers.add(allocation);
    allocation.region().zero();
    return ManagedBuffer.owning(allocation);
  }

  void keep(Buffer buffer) {
    if (!(buffer instanceof ManagedBuffer managed) || !managed.isOwner()) {
      throw new IllegalArgumentException(
          "Cannot keep %s: it is a slice or a wrapped array. Keep a buffer from allocate."
              .formatted(buffer));
    }
    managed.allocation().checkOpen();
    memory().keep(managed);
    buffers.remove(managed.allocation());
  }

  void closeWithRun(Backend split) {
    splits.push(split);
  }

  /** Returning is a call like any other, so a rank that skips a collective is found out at once. */
  void finish() {
    Call<Void> end = Call.of("returned", everyone.withAll(peer -> "returned"), wire -> {});
    queue.runNow(
        () ->
            world.hasFailed() && failureThrown
                ? null
                : execute(everyone, end, "the end of its function"));
    buffers.stream().filter(each -> !each.isClosed()).forEach(world.memory::noteForgotten);
  }

  /** Stops the pending calls, and tells the other ranks why. */
  void abandon(Throwable error) {
    abandonedFor = error;
    queue.runNow(
        () -> {
          world.control.abort(error);
          return error;
        });
  }

  @Override
  public void close() {
    closed = true;
    splits.forEach(Backend::close);
    buffers.forEach(Allocation::release);
  }

  /**
   * A refusal takes the call's place in the order. If every rank refuses, the communicator lives
   * on; a rank that made the call gets a mismatch that shows the refusal.
   */
  private void refuse(Group group, String method, String site, RuntimeException refusal) {
    Call<Void> call =
        Call.of(
            method + " refused: " + refusal.getMessage(),
            group.withAll(peer -> "refused"),
            wire -> {});
    var unused =
        queue
            .submit(() -> execute(group, call, site))
            .whenComplete((none, error) -> failureThrown |= error != null);
  }

  private <T> T execute(Group group, Call<T> call, String site) {
    checkOpen();
    var note = new CallNote(++calls, group.qualify(call.text()), site);
    if (world.log.wantsDebug()) {
      world.log.debug("Collective %d: %s".formatted(note.number(), note));
    }
    try (var unused = tracer.span(TraceSpan.Kind.COLLECTIVE, note.text(), site)) {
      return new Agreement(world.control, note, call.expectations(), timeout, this::checkWanted)
          .run(
              waiter ->
                  call.body()
                      .apply(
                          new Wire(
                              group.backend(),
                              group.rank(),
                              group.size(),
                              world.workspace,
                              waiter)));
    }
  }

  private void checkWanted() {
    Throwable error = abandonedFor;
    if (error != null) {
      world.control.abort(error);
      world.control.checkUsable();
    }
    if (thread.isInterrupted()) {
      throw new CommunicatorAbortedException(
          "The thread of %s was interrupted.".formatted(world.roster.describe(everyone.rank())));
    }
    checkCancelled.run();
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException(
          "This communicator is closed: its rank's function has returned. Use the one that each run is given.");
    }
  }
}
