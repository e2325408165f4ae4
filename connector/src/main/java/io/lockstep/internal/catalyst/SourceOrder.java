package io.lockstep.internal.catalyst;

import io.lockstep.barrier.internal.spark.Scala;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.RDDBlockId;
import org.jspecify.annotations.Nullable;

/** What Spark promises of the order in which a DataFrame or an RDD gives its rows. */
public final class SourceOrder {
  private final RDD<?> rows;
  private final @Nullable Dataset<?> data;

  private SourceOrder(RDD<?> rows, @Nullable Dataset<?> data) {
    this.rows = rows;
    this.data = data;
  }

  public static SourceOrder of(RDD<?> rows) {
    return new SourceOrder(rows, null);
  }

  /** Of a DataFrame, of which these rows are the execution that is being loaded. */
  public static SourceOrder of(Dataset<?> data, RDD<?> rows) {
    return new SourceOrder(rows, data);
  }

  /** Whether a partition that is computed again can be expected to have its rows as before. */
  public boolean isRepeatable() {
    return RddOrder.isDeterminate(rows) && isFixed(false);
  }

  /**
   * Whether any load of this source has these rows in this order. For a sorted one that takes a
   * job.
   */
  public boolean isFixed() {
    return isFixed(true);
  }

  /** See {@link RddOrder#fileOrders}. */
  public Map<Integer, Integer> fileOrders() {
    return RddOrder.fileOrders(rows);
  }

  /**
   * Names the present contents of the cache that the rows come from, if there is one that Spark
   * cannot evict. A partition that was computed again, perhaps in another order, is on another
   * executor.
   */
  public Optional<String> cacheVersion() {
    return Optional.ofNullable(data)
        .flatMap(each -> PlanOrder.cacheBehind(each.queryExecution().optimizedPlan()))
        .filter(cache -> cache.storageLevel().useDisk() && cache.isCachedColumnBuffersLoaded())
        .flatMap(cache -> version(cache.cachedColumnBuffers()));
  }

  private boolean isFixed(boolean checkTies) {
    if (data == null) {
      return RddOrder.isFixed(rows, checkTies);
    }
    boolean shuffled = !RddOrder.isDeterminate(rows) && !rows.context().isLocal();
    return RddOrder.keepsPartitionsInOrder(rows)
        && new PlanOrder(data.sparkSession(), shuffled, checkTies)
            .isFixed(data.queryExecution().optimizedPlan());
  }

  private static Optional<String> version(RDD<?> cache) {
    BlockId[] blocks =
        IntStream.range(0, cache.getNumPartitions())
            .mapToObj(i -> new RDDBlockId(cache.id(), i))
            .toArray(BlockId[]::new);
    List<List<String>> holders =
        Scala.list(cache.context().env().blockManager().master().getLocations(blocks)).stream()
            .map(
                places ->
                    Scala.list(places).stream().map(place -> place.executorId()).sorted().toList())
            .toList();
    // Copies beyond the replicas were computed on their own.
    int replicas = cache.getStorageLevel().replication();
    return holders.stream().allMatch(each -> !each.isEmpty() && each.size() <= replicas)
        ? Optional.of(
            UUID.nameUUIDFromBytes((cache.id() + " " + holders).getBytes(StandardCharsets.UTF_8))
                .toString())
        : Optional.empty();
  }
}
