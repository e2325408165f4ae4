package io.lockstep.barrier.internal.data;

import io.lockstep.barrier.internal.driver.Cluster;
import io.lockstep.barrier.internal.driver.Retry;
import io.lockstep.barrier.internal.executor.Holding;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.barrier.internal.spark.Blocks;
import io.lockstep.core.Communicator;
import io.lockstep.core.RankLostException;
import io.lockstep.core.internal.util.Serialization;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;

/**
 * Gives each rank the rows that its executor read, and hands on what it returns. The rows wait in
 * the block manager between the load and the barrier stage, so they need not fit in memory.
 */
public final class MapPartitions {
  private static final String NAME = "mapPartitions";

  /** One rank's work. Its result is read to the end while the communicator is still open. */
  public interface Function<T, U> extends Serializable {
    Iterator<U> apply(Communicator comm, Iterator<T> rows) throws Exception;
  }

  private MapPartitions() {}

  public static <T, U> RDD<U> run(
      Cluster cluster, Settings settings, JavaRDD<T> input, Function<T, U> function) {
    Serialization.toBytes(function, "The function");
    JavaRDD<T> cached = input.mapPartitions(rows -> rows).persist(Blocks.LEVEL);
    int cachedId = cached.id();
    // Spark has cached the partition by the time that the loader sees it: only the account is left.
    var load =
        new Load<T, Boolean>(
            cluster,
            "the input of " + NAME,
            cached.rdd(),
            (rows, rank) -> new Loader.Part<>(() -> {}, true));
    List<HandedOn<U>> attempts = new ArrayList<>();
    try {
      cluster.run(
          settings,
          NAME,
          Retry.IF_NOT_STARTED,
          layout -> {
            Account<Boolean> account = load.account(layout, settings);
            attempts.add(0, new HandedOn<>(cluster.context(), layout, NAME));
            int resultId = attempts.get(0).id();
            return (rank, comm) -> {
              Iterator<T> rows =
                  new CachedRows<>(
                      cachedId, account.heldBy(rank, Holding.class).keySet().iterator());
              Blocks.put(resultId, comm.rank(), function.apply(comm, rows));
              return true;
            };
          });
      return attempts.remove(0);
    } finally {
      attempts.forEach(Blocks::drop);
      Blocks.drop(cached.rdd());
      load.freeLater();
    }
  }

  /** The rows of several cached partitions, each opened when the one before it ends. */
  private static final class CachedRows<T> implements Iterator<T> {
    private final int rdd;
    private final Iterator<Integer> partitions;
    private Iterator<T> rows = Collections.emptyIterator();

    CachedRows(int rdd, Iterator<Integer> partitions) {
      this.rdd = rdd;
      this.partitions = partitions;
    }

    @Override
    public boolean hasNext() {
      while (!rows.hasNext() && partitions.hasNext()) {
        int partition = partitions.next();
        rows =
            Blocks.<T>get(rdd, partition)
                .orElseThrow(
                    () ->
                        new RankLostException(
                            "Partition "
                                + partition
                                + " of the input was lost with its executor."));
      }
      return rows.hasNext();
    }

    @Override
    public T next() {
      var unused = hasNext();
      return rows.next();
    }
  }
}
