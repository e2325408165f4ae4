package io.lockstep.barrier.internal.spark;

import java.util.Iterator;
import java.util.Optional;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.storage.BlockResult;
import org.apache.spark.storage.RDDBlockId;
import org.apache.spark.storage.StorageLevel;
import org.slf4j.LoggerFactory;
import scala.Option;

/** Partitions in Spark's block manager: readable from any executor, and able to spill to disk. */
public final class Blocks {
  public static final StorageLevel LEVEL = StorageLevel.MEMORY_AND_DISK();

  private Blocks() {}

  /** Stores the rows, from a task on this executor, as a cached partition of that RDD. */
  public static <T> void put(int rdd, int partition, Iterator<T> rows) {
    SparkEnv env = SparkEnv.get();
    var block = new RDDBlockId(rdd, partition);
    env.blockManager().putIterator(block, Scala.asScala(rows), LEVEL, true, Scala.anyTag());
    if (env.conf().getBoolean("spark.rdd.cache.visibilityTracking.enabled", false)) {
      // Spark then hides a block until a task that has claimed it succeeds.
      env.blockManager().master().updateRDDBlockTaskInfo(block, TaskContext.get().taskAttemptId());
    }
  }

  /** Unpersists an RDD while tidying up, which an interrupt must neither stop nor be lost in. */
  public static void drop(RDD<?> rdd) {
    boolean interrupted = Thread.interrupted();
    try {
      rdd.unpersist(false);
    } catch (Exception e) {
      // Scala throws checked exceptions undeclared. Spark frees the rest once it is unreachable.
      interrupted |= e instanceof InterruptedException;
      LoggerFactory.getLogger(Blocks.class).debug("Could not unpersist {}", rdd, e);
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** A cached partition, from this executor or another; empty if it was lost. */
  @SuppressWarnings("unchecked") // The caller names the RDD, and so knows its type.
  public static <T> Optional<Iterator<T>> get(int rdd, int partition) {
    Option<BlockResult> block =
        SparkEnv.get().blockManager().get(new RDDBlockId(rdd, partition), Scala.anyTag());
    return block.isEmpty()
        ? Optional.empty()
        : Optional.of((Iterator<T>) Scala.asJava(block.get().data()));
  }
}
