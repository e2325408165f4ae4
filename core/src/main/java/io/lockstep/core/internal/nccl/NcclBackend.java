package io.lockstep.core.internal.nccl;

import io.lockstep.core.FatalGpuException;
import io.lockstep.core.LockstepException;
import io.lockstep.core.Placement;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.backend.Backend;
import io.lockstep.core.internal.backend.BootstrapChannel;
import io.lockstep.core.internal.backend.Staging;
import io.lockstep.core.internal.backend.Transfer;
import io.lockstep.core.internal.cuda.CudaDevice;
import io.lockstep.core.internal.cuda.Polling;
import io.lockstep.core.internal.memory.RankMemory;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.memory.Scratch;
import io.lockstep.core.internal.natives.NativeLibraries;
import io.lockstep.core.internal.observe.RankLog;
import io.lockstep.core.internal.util.Deadline;
import io.lockstep.core.internal.util.Waiter;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Collectives on NCCL. Host regions pass through a fixed area on the GPU. Any failure aborts the
 * communicator, and waits for its kernels to leave the stream, before it reaches the caller.
 */
public final class NcclBackend implements Backend {
  private static final long STAGING_BYTES = 32 << 20;
  private static final Duration ABORT_TIMEOUT = Duration.ofSeconds(30);

  /** What a rank's communicator shares with those split from it. */
  private record Shared(CudaDevice device, OwnerThread owner, Scratch area) {}

  private final Shared shared;
  private final CudaDevice device;
  private final Staging staging;
  private final NcclComm comm;
  private final int rank;
  private final int size;
  private final boolean first;
  private boolean closed;

  private NcclBackend(Shared shared, int rank, int size, boolean first) {
    this.shared = shared;
    this.device = shared.device();
    this.staging = new Staging(shared.area(), STAGING_BYTES, NcclBackend::isOnGpu);
    this.comm = new NcclComm(device);
    this.rank = rank;
    this.size = size;
    this.first = first;
  }

  /**
   * Joins the ranks of the bootstrap channel, which all call this together.
   *
   * @param networkInterface the name of the interface for NCCL's sockets, or null to let it choose
   */
  public static NcclBackend connect(
      BootstrapChannel bootstrap,
      RankMemory memory,
      NativeLibraries libraries,
      @Nullable String networkInterface,
      Waiter waiter) {
    CudaDevice device = CudaDevice.of(memory.pool(Placement.GPU));
    NcclEnvironment.logTo(RankLog.of(bootstrap.rank()));
    Nccl.load(libraries, device.target());
    if (networkInterface != null) {
      NcclEnvironment.useInterface(networkInterface);
    }
    if (device.gpu().isMig()) {
      NcclEnvironment.allowMig();
    }
    var shared =
        new Shared(
            device,
            new OwnerThread("nccl-" + bootstrap.rank()),
            new Scratch(memory, Placement.GPU, "NCCL staging", STAGING_BYTES));
    var backend = new NcclBackend(shared, bootstrap.rank(), bootstrap.size(), true);
    try {
      byte[] id = backend.shareId(bootstrap, waiter);
      backend.perform(waiter, own -> backend.comm.join(id, backend.rank, backend.size, own));
      return backend;
    } catch (RuntimeException | Error e) {
      backend.closeAfter(e);
      throw e;
    }
  }

  @Override
  public String name() {
    return "nccl";
  }

  @Override
  public Placement placement() {
    return Placement.GPU;
  }

  @Override
  public void exchange(List<Transfer> sends, List<Transfer> receives, Waiter waiter) {
    if (sends.isEmpty() && receives.isEmpty()) {
      return;
    }
    if (!Stream.concat(sends.stream(), receives.stream()).allMatch(t -> isOnGpu(t.region()))) {
      staging.exchange(
          sends, receives, size, (out, in) -> complete(waiter, () -> comm.exchange(out, in)));
      return;
    }
    // Still in pieces, because the other end may be staging. They queue up on the stream.
    perform(
        waiter,
        own -> {
          staging.exchange(
              sends,
              receives,
              size,
              (out, in) -> {
                comm.exchange(out, in);
                comm.awaitLaunch(own);
              });
          comm.awaitStream(own);
        });
  }

  @Override
  public boolean allReduce(Region send, Region receive, ReduceOp op, Waiter waiter) {
    if (!Nccl.computes(send.type(), op) || isAloneOnHost(send)) {
      return false;
    }
    if (isOnGpu(send)) {
      complete(waiter, () -> comm.allReduce(send, receive, op));
    } else {
      staging.inPieces(send, receive, STAGING_BYTES, piece -> allReduce(piece, piece, op, waiter));
    }
    return true;
  }

  @Override
  public boolean reduce(
      Region send, @Nullable Region receive, ReduceOp op, int root, Waiter waiter) {
    if (!Nccl.computes(send.type(), op) || isAloneOnHost(send)) {
      return false;
    }
    if (isOnGpu(send)) {
      complete(waiter, () -> comm.reduce(send, receive == null ? send : receive, op, root));
    } else {
      staging.inPieces(
          send, receive, STAGING_BYTES, piece -> reduce(piece, piece, op, root, waiter));
    }
    return true;
  }

  @Override
  public boolean reduceScatter(Region send, Region receive, ReduceOp op, Waiter waiter) {
    if (!Nccl.computes(send.type(), op) || isAloneOnHost(send)) {
      return false;
    }
    if (isOnGpu(send)) {
      complete(waiter, () -> comm.reduceScatter(send, receive, op));
      return true;
    }
    inPiecesOfParts(
        receive,
        (at, all, own) -> {
          long length = own.length();
          for (int part = 0; part < size; part++) {
            send.slice(part * receive.length() + at, length)
                .copyTo(all.slice(part * length, length));
          }
          reduceScatter(all, own, op, waiter);
          own.copyTo(receive.slice(at, length));
        });
    return true;
  }

  @Override
  public boolean broadcast(Region data, int root, Waiter waiter) {
    if (isAloneOnHost(data)) {
      return false;
    }
    if (isOnGpu(data)) {
      complete(waiter, () -> comm.broadcast(data, root));
    } else {
      staging.inPieces(
          rank == root ? data : null,
          rank == root ? null : data,
          STAGING_BYTES,
          piece -> broadcast(piece, root, waiter));
    }
    return true;
  }

  @Override
  public boolean allGather(Region send, Region receive, Waiter waiter) {
    if (isAloneOnHost(send)) {
      return false;
    }
    if (isOnGpu(send)) {
      complete(waiter, () -> comm.allGather(send, receive));
      return true;
    }
    inPiecesOfParts(
        send,
        (at, all, own) -> {
          long length = own.length();
          send.slice(at, length).copyTo(own);
          allGather(own, all, waiter);
          for (int part = 0; part < size; part++) {
            all.slice(part * length, length)
                .copyTo(receive.slice(part * send.length() + at, length));
          }
        });
    return true;
  }

  /** Where NCCL's own split is unsafe, a group's collectives are composed on this communicator. */
  @Override
  public Backend split(List<Integer> members, Waiter waiter) {
    if (!Nccl.splits()) {
      return Backend.super.split(members, waiter);
    }
    int key = members.indexOf(rank);
    var child = new NcclBackend(shared, key, members.size(), false);
    try {
      // Groups are disjoint, so the least member tells them apart.
      perform(waiter, own -> comm.split(Collections.min(members), key, child.comm, own));
      return child;
    } catch (RuntimeException | Error e) {
      child.closeAfter(e);
      throw e;
    }
  }

  /**
   * The benchmarks' baseline: sums a GPU region in place {@code times} times, each as NCCL's call
   * and a busy wait, all on the thread that owns the communicator. All ranks call it together.
   *
   * @return the time of all the calls together
   */
  public Duration timeBareAllReduce(Region data, int times, Waiter waiter) {
    if (data.device() != device) {
      throw new IllegalArgumentException("The bare all-reduce needs memory on " + device.name());
    }
    var nanos = new AtomicLong();
    perform(
        waiter,
        own -> {
          long start = System.nanoTime();
          for (int i = 0; i < times; i++) {
            comm.allReduce(data, data, ReduceOp.SUM);
            for (int polls = 1; !comm.isComplete(); polls++) {
              if (polls % 64 == 0) {
                own.progressed();
                own.idle();
              }
            }
          }
          nanos.set(System.nanoTime() - start);
        });
    return Duration.ofNanos(nanos.get());
  }

  @Override
  public void close() {
    end(
        own -> {
          comm.flush(own);
          comm.abort();
        });
  }

  private byte[] shareId(BootstrapChannel bootstrap, Waiter waiter) {
    if (rank != 0) {
      return bootstrap.receive(0, waiter);
    }
    var id = new AtomicReference<>(new byte[0]);
    perform(waiter, own -> id.set(comm.newId()));
    byte[] made = Objects.requireNonNull(id.get());
    for (int peer = 1; peer < size; peer++) {
      bootstrap.send(peer, made);
    }
    return made;
  }

  private interface PartsStep {
    /** {@code all} has room for each rank's piece from {@code at} on; {@code own} lies in it. */
    void run(long at, Region all, Region own);
  }

  /** Walks through one part per rank, each like {@code part}, as far as the area holds them. */
  private void inPiecesOfParts(Region part, PartsStep step) {
    Region area = shared.area().get().as(part.type());
    long most = area.length() / size;
    for (long at = 0; at < part.length(); at += most) {
      long length = Math.min(most, part.length() - at);
      step.run(at, area.slice(0, size * length), area.slice(rank * length, length));
    }
  }

  private void complete(Waiter waiter, Runnable call) {
    perform(
        waiter,
        own -> {
          call.run();
          comm.awaitStream(own);
        });
  }

  private void perform(Waiter waiter, Consumer<Waiter> work) {
    try {
      shared
          .owner()
          .run(
              waiter,
              own -> {
                comm.checkOpen();
                device.makeCurrent();
                work.accept(own);
              });
    } catch (RuntimeException | Error e) {
      abortAfter(e);
      throw e;
    }
  }

  /** A spoilt GPU is the graver news, and often the cause, so it replaces the first failure. */
  private void abortAfter(Throwable failure) {
    if (closed) {
      return;
    }
    try {
      runBounded(
          own -> {
            comm.abort();
            Polling.until(own, device::isIdle);
          });
    } catch (FatalGpuException e) {
      e.addSuppressed(failure);
      throw e;
    } catch (RuntimeException e) {
      failure.addSuppressed(e);
    }
  }

  private void closeAfter(Throwable failure) {
    try {
      end(own -> comm.abort());
    } catch (LockstepException e) {
      failure.addSuppressed(e);
    }
  }

  private void end(Consumer<Waiter> work) {
    if (closed) {
      return;
    }
    closed = true;
    try {
      runBounded(work);
    } finally {
      if (first) {
        shared.owner().close();
        shared.area().close();
      }
    }
  }

  /** If even an abort hangs, a kernel may still be using the caller's memory. */
  private void runBounded(Consumer<Waiter> work) {
    Deadline deadline = Deadline.after(ABORT_TIMEOUT);
    Runnable check =
        () -> {
          if (deadline.hasPassed()) {
            throw device.spoil("NCCL did not stop within " + deadline);
          }
        };
    shared.owner().run(new Waiter(check), work);
  }

  /** Such a collective is a plain copy, and the composed one makes it without the GPU. */
  private boolean isAloneOnHost(Region region) {
    return size == 1 && !isOnGpu(region);
  }

  private static boolean isOnGpu(Region region) {
    return region.device() != null;
  }
}
