package io.lockstep.core.internal.block;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.ColumnKernels.Measure;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.util.Cores;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class HostColumnKernelsTest {
  private final MemoryPool pool = new MemoryPool(null, 1L << 30, "");

  @Property(seed = "1", tries = 60)
  void momentsMatchATwoPassLoop(
      @ForAll @IntRange(min = 1, max = 1500) int width,
      @ForAll @IntRange(min = 1, max = 400) int rows,
      @ForAll Measure measure,
      @ForAll long seed) {
    var random = new Random(seed);
    double gap = measure == Measure.ALL_BUT_NAN ? Double.NaN : 0;
    double[][] cells = new double[rows][width];
    List<Segment> segments;
    try (var writer = new SegmentWriter(pool, "test", "test", DataType.FLOAT64, width)) {
      for (double[] row : cells) {
        Arrays.setAll(
            row, c -> c % 2 == 1 && random.nextBoolean() ? gap : 1e6 + random.nextGaussian());
        if (gap == 0 && random.nextInt(200) == 0) {
          int[] stored = IntStream.range(0, width).filter(c -> row[c] != 0).toArray();
          writer.addSparse(
              Region.of(stored),
              Region.of(Arrays.stream(stored).mapToDouble(c -> row[c]).toArray()));
        } else {
          writer.addDense(Region.of(row));
        }
        if (random.nextInt(150) == 0) {
          writer.finishSegment();
        }
      }
      writer.finishSegment();
      segments = writer.take();
    }

    ColumnMoments moments = measure(segments, width, measure);

    for (int c : new int[] {0, width / 2, width - 1}) {
      double[] column =
          Arrays.stream(cells).mapToDouble(row -> row[c]).filter(x -> !Double.isNaN(x)).toArray();
      DoubleSummaryStatistics plain = Arrays.stream(column).summaryStatistics();
      assertThat(moments.count[c]).isEqualTo(column.length);
      assertThat(moments.sum[c]).isCloseTo(plain.getSum(), within(1e-13 * plain.getSum()));
      if (measure != Measure.SUMS) {
        double squares = Arrays.stream(column).map(x -> Math.pow(x - plain.getAverage(), 2)).sum();
        assertThat(moments.deviations[c]).isCloseTo(squares, within(1e-7 * squares));
        assertThat(new double[] {moments.min[c], moments.max[c]})
            .containsExactly(plain.getMin(), plain.getMax());
      }
    }
  }

  @Example
  void floatsAccumulateInDouble() {
    float[] ones = new float[20_000_000];
    Arrays.fill(ones, 1);
    var values = pool.allocate("ones", "test", DataType.FLOAT32, ones.length);
    Region.of(ones).copyTo(values.region());

    assertThat(measure(List.of(new Segment.Dense(ones.length, 1, values)), 1, Measure.SUMS).sum)
        .containsExactly(20_000_000);
  }

  private static ColumnMoments measure(List<Segment> segments, int width, Measure measure) {
    try (var cores = new Cores(3)) {
      return new HostColumnKernels(cores).measure(segments, width, measure);
    } finally {
      segments.forEach(Segment::close);
    }
  }
}
