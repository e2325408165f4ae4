package io.lockstep.internal.resident;

import io.lockstep.barrier.internal.spark.DriverBlock;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.internal.Session;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A primitive array that the driver keeps for a rebuild. A loop's lineage has one for each step, so
 * only the newest stay on the heap. Older ones go to Spark's local disks, and the oldest are
 * dropped. Thread-safe.
 */
public final class LineageArray<A> {
  private static final Logger LOG = LoggerFactory.getLogger(LineageArray.class);

  private static final Budget HEAP = new Budget(32L << 20);
  private static final Budget DISK = new Budget(8L << 30);

  /** Below this, an array is smaller than what a file for it would take. */
  private static final long SMALL_BYTES = 4 << 10;

  private final @Nullable Session session;
  private final long bytes;
  private final AtomicBoolean retained = new AtomicBoolean();
  private @Nullable A array;
  private @Nullable DriverBlock<A> block;

  /**
   * Takes the array over. Inside a rank's function there is no session, and no lineage keeps it.
   */
  public LineageArray(@Nullable Session session, A array) {
    this.session = session;
    this.array = array;
    bytes = Region.of(array).bytes();
  }

  /** The array. Errors call the data that is made from it {@code owner}. */
  public synchronized A get(String owner) {
    return Optional.ofNullable(array)
        .or(() -> Optional.ofNullable(block).flatMap(DriverBlock::read))
        .orElseThrow(
            () ->
                new LockstepException(
                    "Cannot rebuild %s: its array is gone, since the driver keeps only the last 8 GiB of them, if its disks have room. Make the result again. To survive the loss of an executor in a long loop, write to Parquet now and then, and read that."
                        .formatted(owner)));
  }

  /**
   * Counts it from now on, since it has become part of a lineage that may outlive its own handle.
   */
  void retain() {
    if (bytes >= SMALL_BYTES && !retained.getAndSet(true)) {
      HEAP.admit(this)
          .forEach(
              old -> {
                old.spill();
                DISK.admit(old).forEach(LineageArray::drop);
              });
    }
  }

  private synchronized void spill() {
    A values = Objects.requireNonNull(array);
    array = null;

    try {
      SparkContext context = Objects.requireNonNull(session).spark().sparkContext();
      block = context.isStopped() ? null : new DriverBlock<>(context, values);

    } catch (Exception e) {
      // Scala throws checked exceptions undeclared. Only a rebuild would miss the array.
      LOG.warn(
          "Could not keep an array on the driver's disks, so what is made from it cannot be rebuilt: {}",
          e.toString());
    }
  }

  private synchronized void drop() {
    if (block != null) {
      block.delete();
    }
    block = null;
  }

  /** The arrays in one place, oldest first. */
  private static final class Budget {
    private final long limit;
    private final Deque<WeakReference<LineageArray<?>>> members = new ArrayDeque<>();

    Budget(long limit) {
      this.limit = limit;
    }

    /** Adds an array, and returns those that no longer fit. */
    synchronized List<LineageArray<?>> admit(LineageArray<?> newest) {
      members.add(new WeakReference<>(newest));
      List<LineageArray<?>> evicted = new ArrayList<>();
      long total = 0;
      for (var each = members.descendingIterator(); each.hasNext(); ) {
        LineageArray<?> member = each.next().get();
        total += member == null ? 0 : member.bytes;
        if (member == null || total > limit) {
          each.remove();
          Optional.ofNullable(member).ifPresent(evicted::add);
        }
      }
      return evicted;
    }
  }
}
