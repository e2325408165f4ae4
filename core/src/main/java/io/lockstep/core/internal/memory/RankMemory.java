package io.lockstep.core.internal.memory;

import io.lockstep.core.Placement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The memory that one rank can reach: its executor's host pool, its own GPU, and the buffers that
 * it keeps between runs. It outlives the rank's communicators. Thread-safe.
 */
public final class RankMemory implements AutoCloseable {
  private static final int MAX_FORGOTTEN = 100;

  private final MemoryPool host;
  private final Supplier<MemoryPool> openGpu;
  private final Map<String, ManagedBuffer> kept = new HashMap<>();
  private final List<String> forgotten = new ArrayList<>();
  private @Nullable MemoryPool gpu;

  /** {@code openGpu} is called at the first use of the GPU, and throws if the rank has none. */
  public RankMemory(MemoryPool host, Supplier<MemoryPool> openGpu) {
    this.host = host;
    this.openGpu = openGpu;
  }

  public MemoryPool pool(Placement placement) {
    return placement == Placement.HOST ? host : gpuPool();
  }

  /** The GPU's pool, if the rank has used its GPU. */
  public synchronized Optional<MemoryPool> openedGpu() {
    return Optional.ofNullable(gpu);
  }

  public synchronized void keep(ManagedBuffer buffer) {
    Optional<ManagedBuffer> before = kept(buffer.name());
    if (before.isPresent() && before.get() != buffer) {
      throw new IllegalArgumentException(
          "This rank already keeps %s. Close that one, or choose another name."
              .formatted(before.get()));
    }
    kept.put(buffer.name(), buffer);
  }

  public synchronized Optional<ManagedBuffer> kept(String name) {
    kept.values().removeIf(buffer -> buffer.allocation().isClosed());
    return Optional.ofNullable(kept.get(name));
  }

  /** One line for each buffer that is kept now. */
  public synchronized List<String> describeKept() {
    return kept.values().stream()
        .map(ManagedBuffer::allocation)
        .filter(each -> !each.isClosed())
        .map(each -> "kept " + describe(each))
        .toList();
  }

  /** Notes a buffer that its function left unclosed, for the test kit. */
  public synchronized void noteForgotten(Allocation allocation) {
    if (forgotten.size() < MAX_FORGOTTEN) {
      forgotten.add(describe(allocation));
    }
  }

  /** One line for each buffer noted since the last call. */
  public synchronized List<String> takeForgotten() {
    List<String> lines = List.copyOf(forgotten);
    forgotten.clear();
    return lines;
  }

  @Override
  public synchronized void close() {
    List<Allocation> all = new ArrayList<>();
    kept.values().forEach(buffer -> all.add(buffer.allocation()));
    kept.clear();
    openedGpu().ifPresent(pool -> all.addAll(pool.live()));
    all.forEach(Allocation::release);
    openedGpu().map(MemoryPool::device).ifPresent(Device::close);
    gpu = null;
  }

  private static String describe(Allocation allocation) {
    return "buffer '" + allocation.name() + "' from " + allocation.origin();
  }

  private synchronized MemoryPool gpuPool() {
    if (gpu == null) {
      gpu = openGpu.get();
    }
    return gpu;
  }
}
