package io.lockstep.core.internal.block;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.Region;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** Rows of small integers, as arrays and as segments. */
public final class TestRows {
  private TestRows() {}

  public static double[][] random(Random random, int count, int width, double density) {
    double[][] rows = new double[count][width];
    for (double[] row : rows) {
      Arrays.setAll(row, c -> random.nextDouble() < density ? random.nextInt(19) - 9 : 0);
    }
    return rows;
  }

  /** The first rows are dense, and the others sparse. */
  public static List<Segment> write(
      MemoryPool pool, double[][] rows, int width, DataType type, int denseRows) {
    try (var writer = new SegmentWriter(pool, "rows", "a test", type, width)) {
      for (int r = 0; r < rows.length; r++) {
        double[] row = rows[r];
        if (r < denseRows) {
          writer.addDense(as(type, row));
        } else {
          int[] columns = IntStream.range(0, width).filter(c -> row[c] != 0).toArray();
          writer.addSparse(
              Region.of(columns), as(type, Arrays.stream(row).filter(x -> x != 0).toArray()));
        }
        if (r == rows.length / 7) {
          writer.finishSegment();
        }
      }
      writer.finishSegment();
      return writer.take();
    }
  }

  private static Region as(DataType type, double[] values) {
    float[] floats = new float[values.length];
    for (int i = 0; i < floats.length; i++) floats[i] = (float) values[i];
    return Region.of(type == DataType.FLOAT32 ? floats : values);
  }

  public static double[] integers(Random random, int count) {
    return random.ints(count, -9, 10).asDoubleStream().toArray();
  }
}
