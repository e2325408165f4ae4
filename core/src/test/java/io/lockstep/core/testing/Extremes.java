package io.lockstep.core.testing;

import java.util.Arrays;
import java.util.Random;

/** Kinds of columns and weights on which a difference of large terms loses its digits. */
public enum Extremes {
  ORDINARY,
  /** One row is far from the others. */
  OUTLIER,
  /** A huge number stands for a missing value in some rows. */
  CODES,
  /** In seconds, milliseconds or microseconds, a few ticks apart. */
  TIMESTAMPS,
  CONSTANT;

  private static final double[] HUGE = {999_999_999, -1e9, 1.7e12, 999_999_999_999_999.0, -1.1e18};
  private static final double[] EPOCHS = {1.7e9, 1.7e12, 1.7e15};

  /** Rows whose first column is of this kind, and whose others are of any. Many cells are 0. */
  public double[][] rows(Random random, int count, int width) {
    double[][] rows = new double[count][width];
    for (int c = 0; c < width; c++) {
      boolean ordinary = random.nextBoolean();
      Extremes kind =
          c == 0 ? this : ordinary ? ORDINARY : values()[random.nextInt(values().length)];
      double[] column = kind.column(random, count);
      for (int r = 0; r < count; r++) rows[r][c] = column[r];
    }
    return rows;
  }

  public double[] column(Random random, int count) {
    double huge = HUGE[random.nextInt(HUGE.length)];
    double epoch = EPOCHS[random.nextInt(EPOCHS.length)];
    int odd = anywhere(random, count);
    double[] column = new double[count];
    Arrays.setAll(
        column,
        r -> {
          double small = random.nextInt(3) == 0 ? 0 : random.nextInt(-20, 21) / 10.0;
          return switch (this) {
            case ORDINARY -> small;
            case OUTLIER -> r == odd ? huge : small;
            case CODES -> random.nextInt(3) == 0 ? huge : small;
            case TIMESTAMPS -> epoch + random.nextInt(8);
            case CONSTANT -> huge / 7;
          };
        });
    return column;
  }

  /** Around 1, but for a zero, a tiny one and sometimes a dominant one. */
  public static double[] weights(Random random, int count) {
    double[] weights = random.doubles(count, 0.5, 2).toArray();
    weights[anywhere(random, count)] = 0;
    weights[anywhere(random, count)] = 1e-20;
    weights[anywhere(random, count)] = random.nextBoolean() ? 1e20 : 1;
    return weights;
  }

  /** The first row, the last, or any. */
  private static int anywhere(Random random, int count) {
    return new int[] {0, count - 1, random.nextInt(count)}[random.nextInt(3)];
  }
}
