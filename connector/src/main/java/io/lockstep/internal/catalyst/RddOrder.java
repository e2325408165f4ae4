package io.lockstep.internal.catalyst;

import io.lockstep.barrier.internal.spark.Scala;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.Dependency;
import org.apache.spark.RangePartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.rdd.CoalescedRDDPartition;
import org.apache.spark.rdd.DeterministicLevel;
import org.apache.spark.rdd.RDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.sql.execution.datasources.FileScanRDD;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import scala.Tuple2;
import scala.math.Ordering;

/** What an RDD's lineage, as far back as its last shuffles, says of the order of its rows. */
final class RddOrder {
  private RddOrder() {}

  /** Whether Spark itself counts on the same rows in the same order from each computation. */
  static boolean isDeterminate(RDD<?> rdd) {
    return rdd.outputDeterministicLevel().equals(DeterministicLevel.DETERMINATE());
  }

  /**
   * @param checkTies whether to run a job that looks for ties in a sort, or else to assume some
   */
  static boolean isFixed(RDD<?> rdd, boolean checkTies) {
    return !rdd.outputDeterministicLevel().equals(DeterministicLevel.INDETERMINATE())
        && keepsPartitionsInOrder(rdd)
        && stage(rdd).stream().allMatch(step -> isFixedStep(step, checkTies));
  }

  /** A coalesce groups partitions by where they are at that moment. */
  static boolean keepsPartitionsInOrder(RDD<?> rdd) {
    return stage(rdd).stream()
        .allMatch(
            step -> {
              int[] parents =
                  Arrays.stream(step.partitions())
                      .filter(CoalescedRDDPartition.class::isInstance)
                      .flatMapToInt(
                          group -> Arrays.stream(((CoalescedRDDPartition) group).parentsIndices()))
                      .toArray();
              return Arrays.equals(parents, IntStream.range(0, parents.length).toArray());
            });
  }

  /**
   * For each scan of files, a hash of the set of files, and one of the order in which it reads
   * their parts. Spark reads the largest splits first, and sizes them by the cores that it has just
   * then.
   */
  static Map<Integer, Integer> fileOrders(RDD<?> rdd) {
    Map<Integer, Integer> orders = new HashMap<>();
    for (RDD<?> step : stage(rdd)) {
      if (step instanceof FileScanRDD scan) {
        Set<String> files = new HashSet<>();
        List<String> jumps = new ArrayList<>();
        String next = "";
        for (PartitionedFile split :
            Scala.list(scan.filePartitions()).stream()
                .flatMap(each -> Arrays.stream(each.files()))
                .toList()) {
          String file = split.filePath().toString();
          files.add(file);
          if (!next.equals(split.start() + " " + file)) {
            jumps.add(split.start() + " " + file);
          }
          next = (split.start() + split.length()) + " " + file;
        }
        orders.put(files.hashCode(), jumps.hashCode());
      }
    }
    return orders;
  }

  private static boolean isFixedStep(RDD<?> step, boolean checkTies) {
    if (Scala.list(step.dependencies()).stream().noneMatch(ShuffleDependency.class::isInstance)) {
      return !step.getClass().getSimpleName().equalsIgnoreCase("JdbcRDD");
    }
    return isDeterminate(step)
        || (checkTies
            && step instanceof ShuffledRDD<?, ?, ?> shuffled
            && isSortedWithoutTies(shuffled));
  }

  @SuppressWarnings("unchecked") // The ordering is that of this RDD's keys.
  private static <K, V> boolean isSortedWithoutTies(ShuffledRDD<K, ?, V> rdd) {
    var shuffle = (ShuffleDependency<K, ?, V>) (Dependency<?>) rdd.dependencies().head();
    if (shuffle.keyOrdering().isEmpty() || !(shuffle.partitioner() instanceof RangePartitioner)) {
      return false;
    }
    Ordering<K> keys = shuffle.keyOrdering().get();
    return !rdd.toJavaRDD()
        .mapPartitions(rows -> List.of(hasTies(rows, keys)).iterator())
        .collect()
        .contains(true);
  }

  private static <K, V> boolean hasTies(Iterator<Tuple2<K, V>> sorted, Ordering<K> keys) {
    for (Tuple2<K, V> last = null; sorted.hasNext(); ) {
      Tuple2<K, V> row = sorted.next();
      if (last != null && keys.equiv(last._1(), row._1())) {
        return true;
      }
      last = row;
    }
    return false;
  }

  /** The RDD, and those that it reads with no shuffle between. */
  private static Set<RDD<?>> stage(RDD<?> last) {
    Set<RDD<?>> found = new LinkedHashSet<>();
    Deque<RDD<?>> left = new ArrayDeque<>(List.of(last));
    while (!left.isEmpty()) {
      RDD<?> rdd = left.pop();
      if (found.add(rdd)) {
        Scala.list(rdd.dependencies()).stream()
            .filter(each -> !(each instanceof ShuffleDependency))
            .forEach(each -> left.push(each.rdd()));
      }
    }
    return found;
  }
}
