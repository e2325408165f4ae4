package io.lockstep.core.internal.comm;

import io.lockstep.core.Communicator;
import io.lockstep.core.RankLostException;
import io.lockstep.core.internal.backend.Backend;
import io.lockstep.core.internal.backend.BootstrapChannel;
import io.lockstep.core.internal.backend.Workspace;
import io.lockstep.core.internal.control.ControlChannel;
import io.lockstep.core.internal.memory.RankMemory;
import io.lockstep.core.internal.net.Rendezvous;
import io.lockstep.core.internal.net.Roster;
import io.lockstep.core.internal.observe.RankLog;
import io.lockstep.core.internal.util.Threads;
import io.lockstep.core.internal.util.Waiter;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * One rank's connections to all the others. They are made once and serve many runs, one at a time,
 * until something fails. A world that {@link #hasFailed has failed} can only be closed.
 */
public final class World implements AutoCloseable {
  /** Starts a backend, once the control channel is up. */
  public interface BackendStarter {
    Backend start(BootstrapChannel bootstrap, Waiter waiter);
  }

  /** What a rank does in a run. */
  public interface Task<T> {
    T run(Communicator comm) throws Exception;
  }

  final Roster roster;
  final ControlChannel control;
  final Backend backend;
  final RankMemory memory;
  final Workspace workspace;
  final RankLog log;

  /** Runs asynchronous calls. Its thread starts with the first of them. */
  final ExecutorService progress;

  private World(Roster roster, ControlChannel control, Backend backend, RankMemory memory) {
    this.roster = roster;
    this.control = control;
    this.backend = backend;
    this.memory = memory;
    this.workspace = new Workspace(memory);
    this.log = RankLog.of(control.rank());
    this.progress = Executors.newSingleThreadExecutor(log.threads("rank-" + control.rank()));
    control.reportTroubleOf(backend);
  }

  /** Joins the other ranks of the roster. No backend starts until all of them are there. */
  public static World connect(
      Rendezvous rendezvous,
      Roster roster,
      int rank,
      RankMemory memory,
      BackendStarter starter,
      Waiter waiter) {
    rendezvous.probeLastRank(roster, rank, waiter);
    var control = new ControlChannel(rendezvous, roster, rank, waiter);
    try {
      control.confirm(0, waiter);
      return new World(roster, control, starter.start(control, waiter.and(control::check)), memory);
    } catch (RuntimeException | Error e) {
      control.abort(e);
      control.close();
      throw e;
    }
  }

  /**
   * Returns once every rank has confirmed this run, whose number is above all earlier ones. A
   * backend that died while it was idle is found out here, before any work begins.
   */
  public void confirm(long run, Duration timeout, Runnable checkCancelled) {
    try {
      backend.checkAlive();
    } catch (RankLostException e) {
      control.abort(e);
      throw e;
    }
    control.confirm(run, timeout, checkCancelled);
  }

  /**
   * Runs a task with a communicator, and then waits for its pending calls and for the other ranks.
   * If the task throws, they are told.
   *
   * @param timeout the deadline of each collective
   * @param checkCancelled polled by every wait, from any thread; throws to end the run
   */
  public <T> T run(Duration timeout, Runnable checkCancelled, Task<T> task) throws Exception {
    try (var run = new Run(this, timeout, checkCancelled)) {
      try {
        T result = task.run(run.communicator());
        run.finish();
        return result;
      } catch (Exception | Error e) {
        run.abandon(e);
        throw e;
      }
    }
  }

  public boolean hasFailed() {
    return control.hasFailed();
  }

  @Override
  public void close() {
    Threads.stop(progress);
    try (control;
        workspace) {
      backend.close();
    }
  }
}
