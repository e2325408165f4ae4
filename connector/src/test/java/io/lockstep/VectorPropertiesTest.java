package io.lockstep;

import static io.lockstep.core.DataType.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.testing.Mpi;
import io.lockstep.core.testing.Requirements;
import io.lockstep.junit.WithRanks;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Random expressions, layouts and rank counts against plain arrays, inside one stage each. */
@WithRanks(4)
class VectorPropertiesTest {
  private static final int LENGTH = 1300;
  private static final List<VectorLayout> LAYOUTS =
      List.of(VectorLayout.BLOCK, VectorLayout.CYCLIC, VectorLayout.REPLICATED);

  private static SparkSession spark;

  @BeforeAll
  static void start(SparkSession session) {
    spark = session;
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4})
  void theEmbeddedBackendAgreesWithArrays(int ranks) {
    compare("embedded", ranks, 8);
  }

  @Test
  void mpiAgreesWithArrays() {
    Mpi.require();
    compare("mpi", 2, 2);
  }

  @Test
  @Tag("gpu")
  @Tag("gpu-count")
  void ncclAgreesWithArrays() {
    // The simulator takes a second to compile each new expression.
    compare(
        "nccl", Math.min(4, Requirements.gpu().gpus().size()), Requirements.isSimulated() ? 1 : 4);
  }

  private static void compare(String backend, int ranks, int tries) {
    spark.conf().set("spark.lockstep.backend", backend);
    spark.conf().set("spark.lockstep.ranksPerExecutor", ranks);
    Lockstep lockstep = Lockstep.on(spark);
    var context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    var random = new Random(ranks);
    List<Twin> loaded = new ArrayList<>();
    for (DataType type : Twin.TYPES) {
      Number[] values = Twin.randomValues(random, type, LENGTH);
      loaded.add(
          new Twin(
              lockstep.vector(context.parallelize(List.of(values), 1 + random.nextInt(7)), type),
              type,
              values));
    }
    try (var noise = lockstep.uniform(5, 42)) {
      // These must not depend on the ranks or the backend.
      var expected =
          new SplittableRandom(new SplittableRandom(42).nextLong() - 0x9e3779b97f4a7c15L);
      assertThat(noise.toArray())
          .containsExactly(DoubleStream.generate(expected::nextDouble).limit(5).toArray());
    }

    checkLoads(lockstep);

    List<String> backends =
        lockstep.run(
            comm -> {
              var same = new Random(comm.size());
              for (int length : new int[] {0, 1, 3, LENGTH / 2, LENGTH}) {
                List<Twin> leaves = leaves(loaded, length, same);
                for (int i = 0; i < tries; i++) {
                  Twin x = Twin.randomExpression(same, leaves, i % 5);
                  x.check();
                  checkReductions(x);
                  checkOrder(x, same);
                  checkMoves(x, Twin.randomExpression(same, leaves, 1), same);
                }
                for (int i = 0; i < 5 * tries; i++) Twin.randomExpression(same, leaves, 5).check();
              }
              return comm.backend();
            });

    assertThat(backends).hasSize(ranks).containsOnly(backend);
    loaded.forEach(Twin::checkAndClose);
  }

  /** Columns of one pass, a load by index, and a map's checksum, all where the backend works. */
  private static void checkLoads(Lockstep lockstep) {
    Dataset<Row> data =
        spark.range(0, 70, 1, 5).selectExpr("float(id) AS f", "69 - id AS place", "int(-id) AS i");
    List<DistributedVector> columns = lockstep.vectors(data.repartition(3), "f", "place", "i");
    try (var f = columns.get(0);
        var place = columns.get(1);
        var i = columns.get(2);
        var indexed = lockstep.vector(data, "i", "place");
        var halves = indexed.map(value -> value / 2).to(indexed.placement())) {
      assertThat(f.plus(place).toArray()).hasSize(70).containsOnly(69);
      assertThat(f.plus(i).toArray()).containsOnly(0);
      assertThat(halves.get(1)).isEqualTo(-34);
    }
  }

  private static List<Twin> leaves(List<Twin> loaded, int length, Random random) {
    List<Twin> leaves = new ArrayList<>(length == LENGTH ? loaded : List.of());
    for (Twin whole : loaded) {
      DistributedVector part =
          whole.vector().slice(0, length).redistribute(LAYOUTS.get(random.nextInt(LAYOUTS.size())));
      leaves.add(
          whole.like(
              random.nextBoolean() ? part : part.to(Placement.HOST),
              Arrays.stream(whole.values()).limit(length)));
    }
    return leaves;
  }

  private static void checkReductions(Twin twin) {
    DistributedVector x = twin.vector();
    double[] values = twin.doubles();
    long nonZero = Arrays.stream(values).filter(value -> value != 0).count();
    assertThat(
            Reduction.<Object>together(Reduction.count(x), Reduction.any(x), Reduction.all(x))
                .get())
        .containsExactly(nonZero, nonZero > 0, nonZero == values.length);
    long[] bins = new long[8];
    Arrays.stream(values)
        .filter(v -> v >= -2 && v <= 2)
        .forEach(v -> bins[Math.min(7, (int) ((v + 2) * 2))]++);
    assertThat(x.histogram(-2, 2, 8)).containsExactly(bins);
    double norm1 = Arrays.stream(values).map(Math::abs).sum();
    if (!twin.type().isFloatingPoint()) {
      assertThat(x.longSum()).isEqualTo(Arrays.stream(twin.longs()).sum());
    } else if (norm1 < 1e300) {
      assertThat(x.sum()).isCloseTo(Arrays.stream(values).sum(), within(1e-12 * norm1));
    }
    if (values.length > 1 && norm1 < 1e100) {
      double mean = Arrays.stream(values).average().orElseThrow();
      double variance =
          Arrays.stream(values).map(v -> (v - mean) * (v - mean)).sum() / (values.length - 1);
      assertThat(x.mean()).isCloseTo(mean, within(1e-12 * norm1));
      assertThat(x.variance()).isCloseTo(variance, within(1e-10 * variance + 1e-24 * mean * mean));
      assertThat(x.norm1()).isCloseTo(norm1, within(1e-12 * norm1));
      assertThat(x.norm2())
          .isCloseTo(Math.sqrt(Arrays.stream(values).map(v -> v * v).sum()), within(1e-12 * norm1));
      assertThat(x.normInf()).isEqualTo(Arrays.stream(values).map(Math::abs).max().orElseThrow());
    }
    if (values.length > 0) {
      List<Number> list = List.of(twin.values());
      assertThat(Reduction.together(Reduction.min(x), Reduction.max(x)).get())
          .containsExactly(
              Arrays.stream(values).min().orElseThrow(), Arrays.stream(values).max().orElseThrow());
      int nan = Arrays.stream(values).boxed().toList().indexOf(Double.NaN);
      assertThat(x.argMin())
          .isEqualTo(nan >= 0 ? nan : list.indexOf(Collections.min(list, twin.order())));
      assertThat(x.argMax())
          .isEqualTo(nan >= 0 ? nan : list.indexOf(Collections.max(list, twin.order())));
    }
  }

  private static void checkOrder(Twin twin, Random random) {
    DistributedVector x = twin.vector();
    Twin sorted = twin.like(x.sort(), Arrays.stream(twin.values()).sorted(twin.order()));
    sorted.checkAndClose();
    twin.like(x.unique(), Arrays.stream(sorted.values()).distinct()).checkAndClose();
    double[] rising = sorted.doubles();
    int n = rising.length;
    int k = random.nextInt(n + 2);
    assertThat(
            Arrays.mismatch(
                x.topK(k),
                IntStream.range(0, Math.min(k, n)).mapToDouble(i -> rising[n - 1 - i]).toArray()))
        .isEqualTo(-1);
    if (n > 0 && Double.isNaN(rising[n - 1])) {
      assertThat(x.quantiles(0)[0]).isNaN();
    } else if (n > 0 && Double.isFinite(rising[n - 1] - rising[0])) {
      double median = rising[(n - 1) / 2] / 2 + rising[n / 2] / 2;
      assertThat(x.quantiles(0, 0.5, 1))
          .containsExactly(
              new double[] {rising[0], median, rising[n - 1]}, within(1e-15 * Math.abs(median)));
    }
  }

  private static void checkMoves(Twin twin, Twin condition, Random random) {
    DistributedVector x = twin.vector();
    Number[] values = twin.values();
    int n = values.length;
    twin.like(
            x.filter(condition.vector()),
            IntStream.range(0, n)
                .filter(i -> condition.values()[i].doubleValue() != 0)
                .mapToObj(i -> values[i]))
        .checkAndClose();
    int from = random.nextInt(n + 1);
    int to = from + random.nextInt(n - from + 1);
    twin.like(x.slice(from, to), Arrays.stream(values, from, to)).checkAndClose();
    int offset = random.nextInt(2 * n + 3) - n - 1;
    twin.like(
            x.shift(offset),
            IntStream.range(-offset, n - offset)
                .mapToObj(i -> i < 0 || i >= n ? (Number) 0 : values[i]))
        .checkAndClose();
    for (VectorLayout layout : LAYOUTS) {
      DistributedVector moved = x.redistribute(layout);
      assertThat(moved.layout()).isEqualTo(layout);
      twin.like(moved, Arrays.stream(values)).checkAndClose();
    }
    if (from < n) {
      assertThat(x.getLong(from)).isEqualTo(values[from].longValue());
    }
    long[] sums = twin.longs();
    Arrays.parallelPrefix(sums, Long::sum);
    try (var scanned = x.cast(INT64).prefixSums()) {
      assertThat(Arrays.mismatch(scanned.toLongArray(), sums)).isEqualTo(-1);
    }
  }
}
