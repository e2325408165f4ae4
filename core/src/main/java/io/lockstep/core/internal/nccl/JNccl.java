package io.lockstep.core.internal.nccl;

import static io.lockstep.core.internal.cuda.Handles.address;
import static io.lockstep.core.internal.cuda.Handles.value;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Structure;
import jcuda.Pointer;
import jcuda.driver.CUstream;

/**
 * NCCL in JCuda's style: static methods and constants with the names of {@code nccl.h}, JCuda's
 * pointers and streams, and a result code from every call. {@link Nccl#load} comes first.
 */
public final class JNccl {
  public static final int ncclSuccess = 0;
  public static final int ncclUnhandledCudaError = 1;
  public static final int ncclSystemError = 2;
  public static final int ncclInternalError = 3;
  public static final int ncclInvalidArgument = 4;
  public static final int ncclInvalidUsage = 5;
  public static final int ncclRemoteError = 6;
  public static final int ncclInProgress = 7;

  public static final int ncclSum = 0;
  public static final int ncclProd = 1;
  public static final int ncclMax = 2;
  public static final int ncclMin = 3;

  public static final int ncclInt8 = 0;
  public static final int ncclInt32 = 2;
  public static final int ncclInt64 = 4;
  public static final int ncclFloat16 = 6;
  public static final int ncclFloat32 = 7;
  public static final int ncclFloat64 = 8;
  public static final int ncclBfloat16 = 9;

  public static final int NCCL_UNIQUE_ID_BYTES = 128;

  /** The version that brought {@code ncclCommSplit}, and whose configuration is declared here. */
  static final int OLDEST_VERSION = 2_18_00;

  /** What the ranks of a new communicator meet by. It is passed by value. */
  @Structure.FieldOrder("internal")
  public static final class ncclUniqueId extends Structure implements Structure.ByValue {
    public byte[] internal = new byte[NCCL_UNIQUE_ID_BYTES];
  }

  /** As {@code NCCL_CONFIG_INITIALIZER} leaves it. Newer versions accept this older layout. */
  @Structure.FieldOrder({
    "size",
    "magic",
    "version",
    "blocking",
    "cgaClusterSize",
    "minCTAs",
    "maxCTAs",
    "netName",
    "splitShare",
    "trafficClass"
  })
  public static final class ncclConfig_t extends Structure {
    private static final int UNDEFINED = Integer.MIN_VALUE;

    public long size;
    public int magic = 0xcafebeef;
    public int version = OLDEST_VERSION;
    public int blocking = UNDEFINED;
    public int cgaClusterSize = UNDEFINED;
    public int minCTAs = UNDEFINED;
    public int maxCTAs = UNDEFINED;
    public long netName;
    public int splitShare = UNDEFINED;

    /** Padding in the oldest layout, which newer versions copy and read all the same. */
    public int trafficClass = UNDEFINED;

    public ncclConfig_t() {
      size = size();
    }

    int offsetOf(String field) {
      return fieldOffset(field);
    }
  }

  /**
   * A communicator's handle. It lies in native memory, because a non-blocking split fills it in
   * from another thread, after the call has returned.
   */
  public static final class ncclComm_t {
    private final com.sun.jna.Pointer slot = new com.sun.jna.Pointer(Native.malloc(Long.BYTES));

    public ncclComm_t() {
      slot.setLong(0, 0);
    }

    public boolean isNull() {
      return handle() == 0;
    }

    /** Frees the handle's own memory, once NCCL can no longer write to it. */
    public void free() {
      Native.free(com.sun.jna.Pointer.nativeValue(slot));
    }

    private long handle() {
      return slot.getLong(0);
    }
  }

  /** The functions themselves, mapped directly. Addresses, handles and sizes are 64 bits wide. */
  static final class Functions {
    private Functions() {}

    static native int ncclGetVersion(int[] version);

    static native String ncclGetErrorString(int result);

    static native String ncclGetLastError(long comm);

    static native int ncclGetUniqueId(byte[] id);

    static native int ncclCommInitRankConfig(
        com.sun.jna.Pointer comm, int ranks, ncclUniqueId id, int rank, ncclConfig_t config);

    static native int ncclCommSplit(
        long comm, int color, int key, com.sun.jna.Pointer child, ncclConfig_t config);

    static native int ncclCommGetAsyncError(long comm, int[] state);

    static native int ncclCommFinalize(long comm);

    static native int ncclCommAbort(long comm);

    static native int ncclAllReduce(
        long send, long receive, long count, int type, int op, long comm, long stream);

    static native int ncclReduce(
        long send, long receive, long count, int type, int op, int root, long comm, long stream);

    static native int ncclReduceScatter(
        long send, long receive, long count, int type, int op, long comm, long stream);

    static native int ncclBroadcast(
        long send, long receive, long count, int type, int root, long comm, long stream);

    static native int ncclAllGather(
        long send, long receive, long count, int type, long comm, long stream);

    static native int ncclSend(long send, long count, int type, int peer, long comm, long stream);

    static native int ncclRecv(
        long receive, long count, int type, int peer, long comm, long stream);

    static native int ncclGroupStart();

    static native int ncclGroupEnd();
  }

  private JNccl() {}

  /** Resolves every function, or throws {@link UnsatisfiedLinkError}. */
  static void bind(NativeLibrary library) {
    Native.register(Functions.class, library);
  }

  public static int ncclGetVersion(int[] version) {
    return Functions.ncclGetVersion(version);
  }

  public static String ncclGetErrorString(int result) {
    return Functions.ncclGetErrorString(result);
  }

  /** The last warning in this process, whichever communicator it came from. */
  public static String ncclGetLastError() {
    return Functions.ncclGetLastError(0);
  }

  public static int ncclGetUniqueId(ncclUniqueId id) {
    return Functions.ncclGetUniqueId(id.internal);
  }

  public static int ncclCommInitRankConfig(
      ncclComm_t comm, int ranks, ncclUniqueId id, int rank, ncclConfig_t config) {
    return Functions.ncclCommInitRankConfig(comm.slot, ranks, id, rank, config);
  }

  public static int ncclCommSplit(
      ncclComm_t comm, int color, int key, ncclComm_t child, ncclConfig_t config) {
    return Functions.ncclCommSplit(comm.handle(), color, key, child.slot, config);
  }

  public static int ncclCommGetAsyncError(ncclComm_t comm, int[] state) {
    return Functions.ncclCommGetAsyncError(comm.handle(), state);
  }

  public static int ncclCommFinalize(ncclComm_t comm) {
    return Functions.ncclCommFinalize(comm.handle());
  }

  public static int ncclCommAbort(ncclComm_t comm) {
    return Functions.ncclCommAbort(comm.handle());
  }

  public static int ncclAllReduce(
      Pointer send,
      Pointer receive,
      long count,
      int type,
      int op,
      ncclComm_t comm,
      CUstream stream) {
    return Functions.ncclAllReduce(
        address(send), address(receive), count, type, op, comm.handle(), value(stream));
  }

  public static int ncclReduce(
      Pointer send,
      Pointer receive,
      long count,
      int type,
      int op,
      int root,
      ncclComm_t comm,
      CUstream stream) {
    return Functions.ncclReduce(
        address(send), address(receive), count, type, op, root, comm.handle(), value(stream));
  }

  public static int ncclReduceScatter(
      Pointer send,
      Pointer receive,
      long receiveCount,
      int type,
      int op,
      ncclComm_t comm,
      CUstream stream) {
    return Functions.ncclReduceScatter(
        address(send), address(receive), receiveCount, type, op, comm.handle(), value(stream));
  }

  public static int ncclBroadcast(
      Pointer send,
      Pointer receive,
      long count,
      int type,
      int root,
      ncclComm_t comm,
      CUstream stream) {
    return Functions.ncclBroadcast(
        address(send), address(receive), count, type, root, comm.handle(), value(stream));
  }

  public static int ncclAllGather(
      Pointer send, Pointer receive, long sendCount, int type, ncclComm_t comm, CUstream stream) {
    return Functions.ncclAllGather(
        address(send), address(receive), sendCount, type, comm.handle(), value(stream));
  }

  public static int ncclSend(
      Pointer send, long count, int type, int peer, ncclComm_t comm, CUstream stream) {
    return Functions.ncclSend(address(send), count, type, peer, comm.handle(), value(stream));
  }

  public static int ncclRecv(
      Pointer receive, long count, int type, int peer, ncclComm_t comm, CUstream stream) {
    return Functions.ncclRecv(address(receive), count, type, peer, comm.handle(), value(stream));
  }

  public static int ncclGroupStart() {
    return Functions.ncclGroupStart();
  }

  public static int ncclGroupEnd() {
    return Functions.ncclGroupEnd();
  }
}
