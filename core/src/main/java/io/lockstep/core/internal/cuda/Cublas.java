package io.lockstep.core.internal.cuda;

import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.natives.NativeLibraries;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * cuBLAS on one device's stream, loaded at the first product. Matrices are device addresses of
 * doubles, column after column with no padding. Calls only enqueue. Thread-safe.
 */
final class Cublas {
  /**
   * From {@code cublas_api.h}. Handles and device addresses are 64 bits; scalars are on the host.
   */
  interface Functions extends Library {
    int cublasCreate_v2(long[] handle);

    int cublasDestroy_v2(long handle);

    int cublasSetStream_v2(long handle, long stream);

    String cublasGetStatusName(int status);

    int cublasGetProperty(int property, int[] value);

    int cublasDgemv_v2(
        long handle,
        int trans,
        int m,
        int n,
        double[] alpha,
        long a,
        int lda,
        long x,
        int incx,
        double[] beta,
        long y,
        int incy);

    int cublasDgemm_v2(
        long handle,
        int transa,
        int transb,
        int m,
        int n,
        int k,
        double[] alpha,
        long a,
        int lda,
        long b,
        int ldb,
        double[] beta,
        long c,
        int ldc);

    int cublasDgemmBatched(
        long handle,
        int transa,
        int transb,
        int m,
        int n,
        int k,
        double[] alpha,
        long as,
        int lda,
        long bs,
        int ldb,
        double[] beta,
        long cs,
        int ldc,
        int count);
  }

  private static final int OP_N = 0;
  private static final int OP_T = 1;

  private final Context context;
  private final long stream;
  private final NativeLibraries libraries;
  private final double[] one = {1};
  private final double[] zero = {0};
  private @Nullable Functions functions;
  private long handle;

  Cublas(Context context, long stream, NativeLibraries libraries) {
    this.context = context;
    this.stream = stream;
    this.libraries = libraries;
  }

  static NativeLibrary open(NativeLibraries libraries, CudaTarget target) {
    return libraries.open(
        target.toolkitLibrary("cuBLAS", "libcublas"), found -> target.objection(version(found)[0]));
  }

  /** The major version, the minor one and the patch level, which are properties 0, 1 and 2. */
  static int[] version(NativeLibrary library) {
    Functions functions = bind(library);
    return IntStream.range(0, 3)
        .map(
            property -> {
              int[] value = {0};
              functions.cublasGetProperty(property, value);
              return value[0];
            })
        .toArray();
  }

  static Functions bind(NativeLibrary library) {
    return Native.load(
        NativeLibraries.fileOf(library), Functions.class, NativeLibraries.OPEN_OPTIONS);
  }

  /** y += A x, where A is m x n. */
  void addTimes(int m, int n, long a, long x, long y) {
    call("cublasDgemv", f -> f.cublasDgemv_v2(handle, OP_N, m, n, one, a, m, x, 1, one, y, 1));
  }

  /** C = A' B, where A is k x m and B is k x n. */
  void transposeTimes(int m, int n, int k, long a, long b, long c) {
    if (m == 1) {
      call("cublasDgemv", f -> f.cublasDgemv_v2(handle, OP_T, k, n, one, b, k, a, 1, zero, c, 1));
    } else {
      call(
          "cublasDgemm",
          f -> f.cublasDgemm_v2(handle, OP_T, OP_N, m, n, k, one, a, k, b, k, zero, c, m));
    }
  }

  /** C = A B, where A is m x k and B is k x n. */
  void times(int m, int n, int k, long a, long b, long c) {
    call(
        "cublasDgemm",
        f -> f.cublasDgemm_v2(handle, OP_N, OP_N, m, n, k, one, a, m, b, k, zero, c, m));
  }

  /** As {@link #times}, given the addresses of {@code count} As, then of the Bs and of the Cs. */
  void timesEach(int m, int n, int k, long addresses, int count) {
    long bs = addresses + (long) count * Long.BYTES;
    long cs = bs + (long) count * Long.BYTES;
    call(
        "cublasDgemmBatched",
        f ->
            f.cublasDgemmBatched(
                handle, OP_N, OP_N, m, n, k, one, addresses, m, bs, k, zero, cs, m, count));
  }

  /** C += A B', where A is m x k and B is n x k. */
  void addTimesTranspose(int m, int n, int k, long a, long b, long c) {
    call(
        "cublasDgemm",
        f -> f.cublasDgemm_v2(handle, OP_N, OP_T, m, n, k, one, a, m, b, n, one, c, m));
  }

  /** With the context current. */
  synchronized void close() {
    if (functions != null) {
      functions.cublasDestroy_v2(handle);
      functions = null;
    }
  }

  private void call(String name, ToIntFunction<Functions> call) {
    context.run(
        () -> {
          synchronized (this) {
            Functions started = start();
            check(started, name, call.applyAsInt(started));
          }
        });
  }

  private Functions start() {
    if (functions == null) {
      Functions bound = bind(open(libraries, context.target()));
      long[] created = {0};
      check(bound, "cublasCreate", bound.cublasCreate_v2(created));
      int status = bound.cublasSetStream_v2(created[0], stream);
      if (status != 0) {
        bound.cublasDestroy_v2(created[0]);
      }
      check(bound, "cublasSetStream", status);
      handle = created[0];
      functions = bound;
    }
    return functions;
  }

  private void check(Functions bound, String name, int status) {
    if (status != 0) {
      throw new LockstepException(
          "%s failed with %s on %s. Check with nvidia-smi that it is healthy, and leave cuBLAS room by lowering spark.lockstep.memory.gpu."
              .formatted(name, bound.cublasGetStatusName(status), context.name()));
    }
  }
}
