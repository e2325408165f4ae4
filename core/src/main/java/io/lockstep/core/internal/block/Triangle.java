package io.lockstep.core.internal.block;

import java.io.Serializable;

/**
 * A symmetric matrix in half its size, which is how it travels between ranks and to the driver.
 *
 * @param cells the upper triangle, column after column, as LAPACK packs it
 */
@SuppressWarnings("ArrayRecordComponent")
public record Triangle(int width, double[] cells) implements Serializable {
  /** From a square whose cell (i, j) is at {@code j * width + i}, for i <= j. */
  static Triangle pack(double[] square, int width) {
    double[] cells = new double[width * (width + 1) / 2];
    for (int j = 0; j < width; j++) System.arraycopy(square, j * width, cells, at(0, j), j + 1);
    return new Triangle(width, cells);
  }

  /** Where cell (i, j) lies, for i <= j. */
  public static int at(int i, int j) {
    return j * (j + 1) / 2 + i;
  }

  public double[][] toSquare() {
    double[][] square = new double[width][width];
    for (int j = 0, at = 0; j < width; j++) {
      for (int i = 0; i <= j; i++, at++) {
        square[i][j] = cells[at];
        square[j][i] = cells[at];
      }
    }
    return square;
  }
}
