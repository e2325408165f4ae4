package io.lockstep.core.internal.memory;

import com.sun.management.OperatingSystemMXBean;
import io.lockstep.core.DataType;
import io.lockstep.core.MemoryLimitException;
import io.lockstep.core.internal.natives.HugePages;
import io.lockstep.core.internal.natives.SharedPages;
import java.lang.management.ManagementFactory;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/** Allocates on the host or on one GPU, within a budget, and knows what is live. Thread-safe. */
public final class MemoryPool {
  private static final int BUFFERS_SHOWN = 8;

  /** Below this, a copy costs less than mapping the pages. */
  private static final long LEAST_SHARED_BYTES = 256 << 10;

  /** Each shared allocation takes a file descriptor. */
  private static final int MOST_SHARED = 128;

  private final @Nullable Device device;
  private final String cure;
  private final String rival;
  private final Set<Allocation> live = new HashSet<>();
  private final TreeMap<Long, SharedPages> sharedByAddress = new TreeMap<>();
  private final long defaultBudget;
  private long budget;
  private long used;

  /**
   * A pool on the given GPU, or on the host if that is null.
   *
   * @param cure the sentence that tells a user how to raise the budget
   */
  public MemoryPool(@Nullable Device device, long budget, String cure) {
    this(device, budget, cure, "");
  }

  /** A pool whose refusals add {@code rival}: sentences on what else takes this memory, if any. */
  public MemoryPool(@Nullable Device device, long budget, String cure, String rival) {
    this.rival = rival;
    this.device = device;
    this.defaultBudget = budget;
    this.budget = budget;
    this.cure = cure;
  }

  public @Nullable Device device() {
    return device;
  }

  /** Sets another budget, or, with none, goes back to the one that the pool was made with. */
  public synchronized void setBudget(Optional<Long> bytes) {
    budget = bytes.orElse(defaultBudget);
  }

  public synchronized long usedBytes() {
    return used;
  }

  /** The live allocations, largest first. */
  public synchronized List<Allocation> live() {
    return live.stream()
        .sorted(Comparator.comparingLong((Allocation a) -> -a.region().bytes()))
        .toList();
  }

  /** New memory with undefined contents. */
  public Allocation allocate(String name, String origin, DataType type, long length) {
    return allocate(name, origin, type, length, bytes -> Optional.empty());
  }

  /** As {@link #allocate}, but in {@link SharedPages} if that is possible and worth it. */
  public Allocation allocateShared(String name, String origin, DataType type, long length) {
    return allocate(name, origin, type, length, this::share);
  }

  /** The shared pages that a region of a live allocation lies in, if any. */
  public synchronized Optional<SharedPages> sharedPagesOf(Region region) {
    return Optional.ofNullable(sharedByAddress.floorEntry(region.address()))
        .map(Map.Entry::getValue)
        .filter(pages -> region.array() == null && region.device() == null)
        .filter(pages -> region.address() < pages.address() + pages.bytes());
  }

  private synchronized Optional<SharedPages> share(long bytes) {
    if (device != null || bytes < LEAST_SHARED_BYTES || sharedByAddress.size() >= MOST_SHARED) {
      return Optional.empty();
    }
    Optional<SharedPages> made = SharedPages.create(bytes);
    made.ifPresent(pages -> sharedByAddress.put(pages.address(), pages));
    return made;
  }

  private Allocation allocate(
      String name,
      String origin,
      DataType type,
      long length,
      LongFunction<Optional<SharedPages>> share) {
    if (length < 0 || length > Long.MAX_VALUE / Long.BYTES) {
      throw new IllegalArgumentException(
          "Buffer '%s' cannot have length = %d: it must be from 0 to 2^60."
              .formatted(name, length));
    }
    long bytes = length * type.bytes();
    reserve(name, bytes);
    boolean registered = false;
    try {
      Optional<Long> shared = share.apply(bytes).map(SharedPages::address);
      boolean huge = shared.isEmpty() && device == null && bytes >= HugePages.BYTES;
      // Room to start on a huge page. What is skipped is never touched, and so takes no memory.
      long base =
          shared.orElseGet(
              () -> bytes == 0 ? 0 : obtain(name, huge ? bytes + HugePages.BYTES : bytes));
      long address = huge ? base + Math.floorMod(-base, HugePages.BYTES) : base;
      if (huge) {
        HugePages.request(address, bytes);
      }
      var region = new Region(null, address, type, length, device);
      var allocation = new Allocation(name, origin, region, freed -> free(freed, base));
      synchronized (this) {
        registered = live.add(allocation);
      }
      return allocation;
    } finally {
      if (!registered) {
        unreserve(bytes);
      }
    }
  }

  private synchronized void reserve(String name, long bytes) {
    if (bytes > budget - used) {
      throw refusal(
          name,
          bytes,
          "%,d bytes are free of a budget of %,d".formatted(Math.max(0, budget - used), budget),
          cure);
    }
    used += bytes;
  }

  private synchronized void unreserve(long bytes) {
    used -= bytes;
  }

  private long obtain(String name, long bytes) {
    if (device == null) {
      try {
        return HostMemory.allocate(bytes);
      } catch (OutOfMemoryError e) {
        throw refusal(
            name,
            bytes,
            "the system refused, with %,d bytes free"
                .formatted(
                    ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class)
                        .getFreeMemorySize()),
            "Close what you no longer need, or add executors.");
      }
    }
    long address = device.allocate(bytes);
    if (address == 0) {
      throw refusal(
          name,
          bytes,
          "%,d bytes are free on the device".formatted(device.freeBytes()),
          "Close what you no longer need, or stop other programs that use this GPU.");
    }
    return address;
  }

  private void free(Allocation allocation, long base) {
    Region region = allocation.region();
    SharedPages shared;
    synchronized (this) {
      shared = sharedByAddress.remove(base);
      live.remove(allocation);
      used -= region.bytes();
    }
    if (region.isEmpty()) {
      return;
    }
    if (shared != null) {
      shared.free();
    } else if (device == null) {
      HostMemory.free(base);
    } else {
      device.free(base);
    }
  }

  private MemoryLimitException refusal(String name, long bytes, String free, String advice) {
    var message =
        new StringBuilder(
            "'%s' needs %,d bytes on %s, but %s. %s"
                .formatted(name, bytes, device == null ? "the host" : device.name(), free, advice));
    if (!rival.isEmpty()) {
      message.append(' ').append(rival);
    }
    List<LiveBuffers> groups = LiveBuffers.of(live());
    if (!groups.isEmpty()) {
      message.append("\nLive buffers, largest first:");
    }
    groups.stream().limit(BUFFERS_SHOWN).forEach(group -> message.append("\n  ").append(group));
    if (groups.size() > BUFFERS_SHOWN) {
      message.append("\n  and %d more".formatted(groups.size() - BUFFERS_SHOWN));
    }
    return new MemoryLimitException(message.toString());
  }
}
