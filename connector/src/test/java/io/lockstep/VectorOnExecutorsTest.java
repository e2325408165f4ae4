package io.lockstep;

import static io.lockstep.core.DataType.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.lockstep.barrier.testing.Sparks;
import java.util.List;
import java.util.Random;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

/** Vectors on executor JVMs, one of which dies. */
class VectorOnExecutorsTest {
  @Test
  void aReductionGivesTheSameAnswerAfterAnExecutorIsKilled() {
    SparkSession spark =
        SparkSession.builder().config(Sparks.conf("local-cluster[2,1,1024]")).getOrCreate();
    try {
      Lockstep lockstep = Lockstep.on(spark);
      var context = JavaSparkContext.fromSparkContext(spark.sparkContext());
      List<Long> values = new Random(1).longs(10_000, 0, 1000).boxed().toList();
      long expected = values.stream().mapToLong(value -> value * value).sum();
      try (var x = lockstep.vector(context.parallelize(values, 4), INT64);
          var sorted = x.sort();
          var changed = x.materialize();
          var random = x.map(value -> Math.random()).materialize();
          var matrix = lockstep.matrix(Frames.counting(spark, 3000, 6), "v");
          var unit = matrix.normalizeRows();
          var shuffled = lockstep.matrix(Frames.counting(spark, 3000, 6).repartition(4), "v")) {
        changed.assign(x.plus(1));
        assertThat(sorted.dot(sorted)).isEqualTo((double) expected);

        ProcessHandle victim =
            ProcessHandle.of(lockstep.run(comm -> ProcessHandle.current().pid()).get(1))
                .orElseThrow();
        victim.destroyForcibly();
        Sparks.await("the executor has died", () -> !victim.isAlive());

        assertThat(sorted.dot(sorted)).isEqualTo((double) expected);
        assertThatThrownBy(changed::sum)
            .hasMessageContainingAll("Cannot rebuild", "changed in place");

        assertThatThrownBy(random::sum).hasMessageContaining("map now gives other values");
        assertThat(shuffled.columnSums()).isEqualTo(Frames.countingSums(3000));

        try (var lengths = unit.rowNorms()) {
          assertThat(lengths.sum()).isCloseTo(3000, within(1e-9));
        }
        DistributedVector sums = matrix.rowSums();

        // Its replacement joins: that loses nothing, even of a vector that could not be rebuilt.
        x.assign(x.times(x));
        Sparks.await("there are two ranks again", () -> lockstep.run(comm -> 0).size() == 2);
        try (sums) {
          assertThat(
                  lockstep.<Long>run(
                      comm -> sums.block().globalIndex(0) - matrix.block().globalIndex(0)))
              .containsExactly(0L, 0L);
        }
        assertThat(x.longSum()).isEqualTo(expected);
        assertThat(x.getLong(9_999)).isEqualTo(values.get(9_999) * values.get(9_999));
      }
    } finally {
      spark.stop();
    }
  }
}
