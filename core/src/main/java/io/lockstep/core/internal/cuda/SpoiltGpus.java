package io.lockstep.core.internal.cuda;

import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The GPUs that this process may not use again. A primary context belongs to the whole process, and
 * after a sticky error only a new process gets a clean one. Asking loads nothing of CUDA.
 */
public final class SpoiltGpus {
  private static final Map<String, String> REASONS_BY_UUID = new ConcurrentHashMap<>();

  private SpoiltGpus() {}

  /** Why some GPU is refused, if one is. */
  public static Optional<String> any() {
    return REASONS_BY_UUID.values().stream().findFirst();
  }

  static Optional<String> reason(GpuInfo gpu) {
    return Optional.ofNullable(REASONS_BY_UUID.get(gpu.uuid()));
  }

  /** Returns the first reason that was given. */
  static String add(GpuInfo gpu, String reason) {
    return REASONS_BY_UUID.computeIfAbsent(gpu.uuid(), unused -> reason);
  }

  /** For tests, which spoil made-up GPUs. */
  static void forget(GpuInfo gpu) {
    REASONS_BY_UUID.remove(gpu.uuid());
  }
}
