package io.lockstep;

import static io.lockstep.Frames.heldBytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.lockstep.barrier.testing.Sparks;
import io.lockstep.internal.Session;
import io.lockstep.internal.vector.Sources;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What a lineage costs the driver, and that it gives the same values again or none. */
class VectorLineageTest {
  private static SparkSession spark;
  private static Lockstep lockstep;

  @BeforeAll
  static void start() {
    spark = SparkSession.builder().config(Sparks.conf("local[3]")).getOrCreate();
    lockstep = Lockstep.on(spark);
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  @AfterEach
  void nothingIsLeftOnTheRanks() {
    spark.conf().unset("spark.lockstep.ranksPerExecutor");
    assertThat(heldBytes(spark)).isZero();
  }

  @Test
  void whatAMapMadeIsRebuiltWithTheSameValuesOrRefused() {
    try (var x = lockstep.uniform(100, 1);
        var matrix = lockstep.matrix(Frames.counting(spark, 100, 3), "v")) {
      Function<DistributedVector, List<DistributedVector>> uses =
          mapped ->
              List.of(
                  mapped.materialize(),
                  mapped.sort(),
                  mapped.redistribute(VectorLayout.CYCLIC),
                  mapped.prefixSums(),
                  matrix.transposeTimes(mapped));
      List<DistributedVector> random = uses.apply(x.map(value -> Math.random()));
      List<DistributedVector> steady = uses.apply(x.map(value -> value / 3));
      List<double[]> before = steady.stream().map(DistributedVector::toArray).toList();
      spark.conf().set("spark.lockstep.ranksPerExecutor", 2);

      for (int i = 0; i < steady.size(); i++) {
        try (var same = steady.get(i);
            var other = random.get(i)) {
          assertThat(same.toArray()).containsExactly(before.get(i), within(1e-10));
          assertThatThrownBy(other::sum)
              .hasMessageContainingAll("Cannot rebuild", "map now gives other values");
        }
      }
    }
  }

  @Test
  void theCopiesOfAReplicatedVectorCannotDiffer() {
    try (var x = lockstep.full(5, 1.0);
        var everywhere = x.redistribute(VectorLayout.REPLICATED)) {
      assertThatThrownBy(everywhere.map(value -> Math.random())::materialize)
          .hasMessageContaining("gave other values on another rank");
    }
  }

  @Test
  void sharedSubexpressionsCostTheirNumberAndNotTheirPaths() {
    try (var x0 = lockstep.full(4, 1.0);
        var v0 = lockstep.full(4, 0.0)) {
      DistributedVector x = x0;
      DistributedVector v = v0;
      double place = 1;
      double speed = 0;
      for (int step = 0; step < 200; step++) {
        v = v.minus(x.times(0.01));
        x = x.plus(v.times(0.01));
        speed -= place * 0.01;
        place += speed * 0.01;
      }
      assertThat(x.get(3)).isEqualTo(place);
      assertThat(v.get(3)).isEqualTo(speed);
      x.close();
      v.close();
    }
  }

  @Test
  void oldArraysLeaveTheHeapAndStillRebuild() {
    List<WeakReference<double[]>> arrays = new ArrayList<>();
    DistributedVector x = lockstep.full(1 << 20, 0.0);
    for (int step = 1; step <= 7; step++) {
      double[] array = new double[1 << 20];
      Arrays.fill(array, step);
      arrays.add(new WeakReference<>(array));
      try (var old = x;
          var more = new Sources(new Session(spark)).array(array)) {
        x = old.plus(more).materialize();
      }
    }
    try (var total = x) {
      awaitCollection(arrays.subList(0, 3));
      spark.conf().set("spark.lockstep.ranksPerExecutor", 2);
      assertThat(total.mean()).isEqualTo(28);
    }
  }

  @Test
  void aLineageEndsAfterTenThousandSteps() {
    spark.conf().set("spark.lockstep.ranksPerExecutor", 1);
    try (var zero = lockstep.full(1, 0.0)) {
      List<Double> totals =
          lockstep.run(
              comm -> {
                double[] one = {1};
                var first = new WeakReference<>(one);
                DistributedVector x = plus(zero, one);
                one = null;
                for (int step = 0; step < 10_001; step++) {
                  try (var old = x) {
                    x = old.plus(1).materialize();
                  }
                }
                awaitCollection(List.of(first));
                return x.sum();
              });
      assertThat(totals).containsExactly(10_002.0);
    }
  }

  private static DistributedVector plus(DistributedVector x, double[] addend) {
    return x.map(value -> value + addend[0]).materialize();
  }

  private static void awaitCollection(List<WeakReference<double[]>> arrays) {
    Sparks.await(
        "the arrays are collected",
        () -> {
          System.gc();
          return arrays.stream().allMatch(array -> array.refersTo(null));
        });
  }
}
