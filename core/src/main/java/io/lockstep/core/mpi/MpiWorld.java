package io.lockstep.core.mpi;

import io.lockstep.core.Communicator;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.comm.World;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.RankMemory;
import io.lockstep.core.internal.mpi.ProgramWorld;
import io.lockstep.core.internal.util.Waiter;
import java.net.InetAddress;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A program's own MPI communicator, as a source of Lockstep {@link Communicator}s.
 *
 * <pre>{@code
 * MPI.InitThread(args, MPI.THREAD_SERIALIZED);
 * try (MpiWorld world = MpiWorld.wrap(MPI.COMM_WORLD)) {
 *   double total = world.run(comm -> {
 *     double[] x = {comm.rank() + 1.0};
 *     comm.allReduce(x, ReduceOp.SUM);
 *     return x[0];
 *   });
 * }
 * MPI.Finalize();
 * }</pre>
 *
 * <p>Lockstep works on a duplicate, so its messages never meet the program's, and it never
 * finalizes MPI. The program may call MPI at any time, except that under {@code THREAD_SERIALIZED}
 * it must not while an asynchronous collective is pending. Buffers are on the host.
 */
public final class MpiWorld implements AutoCloseable {
  /** What a rank does with its communicator. */
  @FunctionalInterface
  public interface Task<T extends @Nullable Object, E extends Exception> {
    /** The communicator, and the buffers that it does not keep, end when this returns. */
    T run(Communicator comm) throws E;
  }

  private enum State {
    IDLE,
    RUNNING,
    CLOSED
  }

  private static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(5);

  private final AtomicReference<State> state = new AtomicReference<>(State.IDLE);
  private final Duration timeout;
  private final RankMemory memory;
  private final World world;

  private MpiWorld(Object communicator, Duration timeout, @Nullable InetAddress address) {
    if (timeout.isNegative() || timeout.isZero()) {
      throw new IllegalArgumentException("timeout = %s must be positive.".formatted(timeout));
    }
    this.timeout = timeout;
    memory =
        new RankMemory(
            new MemoryPool(null, Long.MAX_VALUE, "Close what you no longer need."),
            () -> {
              throw new LockstepException("An MpiWorld has no GPU. Use Placement.HOST.");
            });
    Waiter waiter =
        Waiter.limitedTo(
            timeout,
            deadline ->
                "The other ranks did not join within %s. Every rank must call MpiWorld.wrap."
                    .formatted(deadline));
    world = ProgramWorld.connect(communicator, address, memory, waiter);
  }

  /**
   * Joins the other ranks of an {@code mpi.Intracomm}, which all call this together, with a timeout
   * of five minutes. MPI must provide at least {@code THREAD_SERIALIZED}.
   */
  public static MpiWorld wrap(Object communicator) {
    return wrap(communicator, DEFAULT_TIMEOUT);
  }

  /** The same, with a timeout for joining and for each collective. */
  public static MpiWorld wrap(Object communicator, Duration timeout) {
    return new MpiWorld(communicator, timeout, null);
  }

  /**
   * The same, with the address of this host on which the other ranks can reach Lockstep's control
   * channel. The default is loopback if all are on one host, and else that of the host's name.
   */
  public static MpiWorld wrap(Object communicator, Duration timeout, InetAddress address) {
    return new MpiWorld(communicator, timeout, address);
  }

  /**
   * Runs a task on this rank, and returns its result once every rank's has ended. All ranks call
   * this together. If a task or a collective throws, so do the others' calls, and this world can
   * only be closed; wrap the communicator again for a new one.
   */
  @SuppressWarnings("unchecked") // The only checked exception in a run is the task's.
  public <T extends @Nullable Object, E extends Exception> T run(Task<T, E> task) throws E {
    if (!state.compareAndSet(State.IDLE, State.RUNNING)) {
      throw new IllegalStateException(
          state.get() == State.CLOSED
              ? "This MpiWorld is closed. Wrap the communicator again."
              : "This MpiWorld is already running a task. Use that task's communicator.");
    }
    try {
      return world.run(timeout, () -> {}, task::run);
    } catch (Exception e) {
      throw (E) e;
    } finally {
      state.set(State.IDLE);
    }
  }

  /** Frees what Lockstep holds, and leaves MPI running. Closing twice is harmless. */
  @Override
  public void close() {
    State before = state.compareAndExchange(State.IDLE, State.CLOSED);
    if (before == State.RUNNING) {
      throw new IllegalStateException("This MpiWorld is running a task. Close it after that.");
    } else if (before == State.IDLE) {
      try (memory) {
        world.close();
      }
    }
  }
}
