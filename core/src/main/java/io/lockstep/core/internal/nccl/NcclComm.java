package io.lockstep.core.internal.nccl;

import io.lockstep.core.LockstepException;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.backend.Transfer;
import io.lockstep.core.internal.cuda.CudaDevice;
import io.lockstep.core.internal.cuda.Handles;
import io.lockstep.core.internal.cuda.Polling;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.nccl.JNccl.ncclComm_t;
import io.lockstep.core.internal.nccl.JNccl.ncclConfig_t;
import io.lockstep.core.internal.nccl.JNccl.ncclUniqueId;
import io.lockstep.core.internal.util.Deadline;
import io.lockstep.core.internal.util.Waiter;
import java.time.Duration;
import java.util.List;
import jcuda.Pointer;
import jcuda.driver.CUstream;

/**
 * A non-blocking NCCL communicator, for its {@link OwnerThread} alone. A call to NCCL may return
 * "in progress", with its kernel not yet on the stream, so an operation has three steps: the call,
 * {@link #awaitLaunch} and {@link #awaitStream}. Regions are on the device.
 */
final class NcclComm {
  /** How long a healthy communicator may take to send what its peers still wait for. */
  private static final Duration FLUSH = Duration.ofSeconds(1);

  private final CudaDevice device;
  private final CUstream stream;
  private final ncclComm_t comm = new ncclComm_t();
  private final int[] state = {0};
  private String doing = "starting";
  private boolean ended;

  NcclComm(CudaDevice device) {
    this.device = device;
    this.stream = device.cuStream();
  }

  /** Opens the listener at which the ranks meet. */
  byte[] newId() {
    var id = new ncclUniqueId();
    called("ncclGetUniqueId", JNccl.ncclGetUniqueId(id));
    return id.internal;
  }

  void join(byte[] idBytes, int rank, int size, Waiter waiter) {
    var id = new ncclUniqueId();
    System.arraycopy(idBytes, 0, id.internal, 0, JNccl.NCCL_UNIQUE_ID_BYTES);
    called("ncclCommInitRankConfig", JNccl.ncclCommInitRankConfig(comm, size, id, rank, config()));
    awaitLaunch(waiter);
  }

  void split(int color, int key, NcclComm child, Waiter waiter) {
    called("ncclCommSplit", JNccl.ncclCommSplit(comm, color, key, child.comm, config()));
    // Versions differ in which of the two is "in progress", and in when the handle appears.
    Polling.until(waiter, () -> isSettled() && !child.comm.isNull());
    child.doing = doing;
    child.awaitLaunch(waiter);
  }

  void allReduce(Region send, Region receive, ReduceOp op) {
    called(
        "ncclAllReduce",
        JNccl.ncclAllReduce(
            at(send),
            at(receive),
            send.length(),
            Nccl.typeOf(send.type()),
            Nccl.operatorOf(op),
            comm,
            stream));
  }

  /** {@code receive} is written on the root only. */
  void reduce(Region send, Region receive, ReduceOp op, int root) {
    called(
        "ncclReduce",
        JNccl.ncclReduce(
            at(send),
            at(receive),
            send.length(),
            Nccl.typeOf(send.type()),
            Nccl.operatorOf(op),
            root,
            comm,
            stream));
  }

  void reduceScatter(Region send, Region receive, ReduceOp op) {
    called(
        "ncclReduceScatter",
        JNccl.ncclReduceScatter(
            at(send),
            at(receive),
            receive.length(),
            Nccl.typeOf(send.type()),
            Nccl.operatorOf(op),
            comm,
            stream));
  }

  void broadcast(Region data, int root) {
    called(
        "ncclBroadcast",
        JNccl.ncclBroadcast(at(data), at(data), data.bytes(), JNccl.ncclInt8, root, comm, stream));
  }

  void allGather(Region send, Region receive) {
    called(
        "ncclAllGather",
        JNccl.ncclAllGather(at(send), at(receive), send.bytes(), JNccl.ncclInt8, comm, stream));
  }

  void exchange(List<Transfer> sends, List<Transfer> receives) {
    called("ncclGroupStart", JNccl.ncclGroupStart());
    int result;
    try {
      for (Transfer send : sends) {
        Region data = send.region();
        called(
            "ncclSend",
            JNccl.ncclSend(at(data), data.bytes(), JNccl.ncclInt8, send.peer(), comm, stream));
      }
      for (Transfer receive : receives) {
        Region data = receive.region();
        called(
            "ncclRecv",
            JNccl.ncclRecv(at(data), data.bytes(), JNccl.ncclInt8, receive.peer(), comm, stream));
      }
    } finally {
      // An open group would swallow the abort that follows a failure.
      result = JNccl.ncclGroupEnd();
    }
    called("a group of sends and receives", result);
  }

  /** Waits until the last call has put its work on the stream. */
  void awaitLaunch(Waiter waiter) {
    Polling.until(waiter, this::isSettled);
  }

  void awaitStream(Waiter waiter) {
    Polling.until(waiter, this::isComplete);
  }

  /**
   * Whether the last call's result is in place. The state is read again at the end, because a
   * kernel also leaves the stream when NCCL gives up.
   */
  boolean isComplete() {
    return isSettled() && device.isIdle() && isSettled();
  }

  /** Lets what was sent leave, for a bounded time. Errors no longer matter. */
  void flush(Waiter waiter) {
    if (ended || comm.isNull()) {
      return;
    }
    Deadline deadline = Deadline.after(FLUSH);
    JNccl.ncclCommFinalize(comm);
    Polling.until(waiter, () -> state() != JNccl.ncclInProgress || deadline.hasPassed());
  }

  /** Stops the kernels and frees the communicator. Unlike destroying it, this needs no peer. */
  void abort() {
    if (ended) {
      return;
    }
    ended = true;
    // An empty handle is never freed: a split that was given up may yet write to it.
    if (!comm.isNull()) {
      JNccl.ncclCommAbort(comm);
      comm.free();
    }
  }

  void checkOpen() {
    if (ended) {
      throw new LockstepException(
          "This NCCL communicator has been closed, or aborted after an earlier failure.");
    }
  }

  private boolean isSettled() {
    int result = state();
    called(doing, result);
    return result == JNccl.ncclSuccess;
  }

  private int state() {
    int result = JNccl.ncclCommGetAsyncError(comm, state);
    return result == JNccl.ncclSuccess ? state[0] : result;
  }

  private void called(String function, int result) {
    doing = function;
    if (result != JNccl.ncclSuccess && result != JNccl.ncclInProgress) {
      throw Nccl.failure(function, result);
    }
  }

  private static ncclConfig_t config() {
    var config = new ncclConfig_t();
    config.blocking = 0;
    return config;
  }

  private static Pointer at(Region region) {
    return Handles.pointer(region.address());
  }
}
