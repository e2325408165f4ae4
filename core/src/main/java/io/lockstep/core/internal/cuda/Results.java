package io.lockstep.core.internal.cuda;

import io.lockstep.core.LockstepException;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;
import jcuda.CudaException;
import jcuda.driver.CUresult;

/** The driver's result codes. */
final class Results {
  /** Two codes that are newer than JCuda. */
  private static final int CONTAINED = 226;

  private static final int TENSOR_MEMORY_LEAK = 721;

  private static final Set<Integer> STICKY =
      Set.of(
          CUresult.CUDA_ERROR_ECC_UNCORRECTABLE,
          CUresult.CUDA_ERROR_NVLINK_UNCORRECTABLE,
          CONTAINED,
          CUresult.CUDA_ERROR_ILLEGAL_ADDRESS,
          CUresult.CUDA_ERROR_LAUNCH_TIMEOUT,
          CUresult.CUDA_ERROR_ASSERT,
          CUresult.CUDA_ERROR_HARDWARE_STACK_ERROR,
          CUresult.CUDA_ERROR_ILLEGAL_INSTRUCTION,
          CUresult.CUDA_ERROR_MISALIGNED_ADDRESS,
          CUresult.CUDA_ERROR_INVALID_ADDRESS_SPACE,
          CUresult.CUDA_ERROR_INVALID_PC,
          CUresult.CUDA_ERROR_LAUNCH_FAILED,
          TENSOR_MEMORY_LEAK,
          CUresult.CUDA_ERROR_MPS_CLIENT_TERMINATED,
          CUresult.CUDA_ERROR_EXTERNAL_DEVICE);

  private static final Map<String, Integer> CODES = new ConcurrentHashMap<>();

  private Results() {}

  /**
   * Makes a call and returns its code. A user's own JCuda code may have turned exceptions on for
   * the whole JVM; even "not ready" is then thrown, with nothing but its name.
   */
  static int of(IntSupplier call) {
    try {
      return call.getAsInt();
    } catch (CudaException e) {
      return CODES.computeIfAbsent(String.valueOf(e.getMessage()), Results::codeNamed);
    }
  }

  /** For calls that need no context. */
  static void check(String function, IntSupplier call) {
    int result = of(call);
    if (result != CUresult.CUDA_SUCCESS) {
      throw new LockstepException(
          "%s failed with %s. Check the driver with nvidia-smi."
              .formatted(function, describe(result)));
    }
  }

  /** Whether every later call in the context will fail too. */
  static boolean isSticky(int result) {
    return STICKY.contains(result);
  }

  static String describe(int result) {
    String name = CUresult.stringFor(result);
    return name.startsWith("CUDA_") ? name : "CUDA error " + result;
  }

  private static int codeNamed(String name) {
    return IntStream.range(1, CUresult.CUDA_ERROR_UNKNOWN)
        .filter(code -> CUresult.stringFor(code).equals(name))
        .findFirst()
        .orElse(CUresult.CUDA_ERROR_UNKNOWN);
  }
}
