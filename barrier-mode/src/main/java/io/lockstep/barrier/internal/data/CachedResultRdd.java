package io.lockstep.barrier.internal.data;

import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.barrier.internal.spark.Blocks;
import io.lockstep.barrier.internal.spark.SourceRdd;
import io.lockstep.core.LockstepException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import org.apache.spark.SparkContext;

/**
 * What the ranks produced, one partition each, as an RDD with no barrier flag. A rank stores its
 * rows with {@link Blocks#put} as this RDD's cached partition. So Spark reads them where they are
 * or from afar, spills them to disk, and frees them once the RDD is unreachable.
 */
public final class CachedResultRdd<T> extends SourceRdd<T> {
  private static final long serialVersionUID = 1L;

  private final String description;

  private CachedResultRdd(SparkContext context, Layout layout, String description) {
    super(
        context,
        layout.executorOfEachRank().stream()
            .map(each -> new Location(each.host(), each.id()))
            .toList());
    this.description = description;
    setName("Lockstep: " + description);
    persist(Blocks.LEVEL);
  }

  /**
   * An operation's tries at handing on. Each gets a new RDD, so that no rows of a failed one are
   * read. Closing drops all that were not kept.
   */
  public static final class Attempts<T> implements AutoCloseable {
    private final SparkContext context;
    private final String description;
    private final Deque<CachedResultRdd<T>> unkept = new ArrayDeque<>();

    public Attempts(SparkContext context, String description) {
      this.context = context;
      this.description = description;
    }

    /** The id of the RDD in which these ranks are to store their rows. */
    public int next(Layout layout) {
      unkept.addLast(new CachedResultRdd<>(context, layout, description));
      return unkept.getLast().id();
    }

    public CachedResultRdd<T> keepLast() {
      return unkept.removeLast();
    }

    @Override
    public void close() {
      unkept.forEach(Blocks::drop);
    }
  }

  /** Spark computes a cached partition only when it is gone. */
  @Override
  protected Iterator<T> read(int partition) {
    throw new LockstepException(
        "Rank %d's result of %s is gone: its executor was lost, or it was unpersisted. Only all ranks together can compute it, so call %2$s again."
            .formatted(partition, description));
  }
}
