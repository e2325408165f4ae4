package io.lockstep.internal.ml;

import java.io.Serializable;
import java.util.Arrays;

/**
 * A fitted regression.
 *
 * @param count the scores for a row: 1, or one for each class
 * @param cells a row of {@code count} coefficients for each feature, and then the intercepts
 * @param history the objective at the start and after each iteration, or one 0 if there were none
 */
@SuppressWarnings("ArrayRecordComponent")
public record LinearModel(int count, double[] cells, double[] history) implements Serializable {
  /** The model that ignores its features. */
  static LinearModel constant(int width, double[] intercepts) {
    double[] cells = new double[(width + 1) * intercepts.length];
    System.arraycopy(intercepts, 0, cells, width * intercepts.length, intercepts.length);
    return new LinearModel(intercepts.length, cells, new double[1]);
  }

  public int width() {
    return cells.length / count - 1;
  }

  /** Score after score. */
  public double[] coefficients() {
    int width = width();
    double[] coefficients = new double[width * count];
    for (int c = 0; c < count; c++) {
      for (int j = 0; j < width; j++) coefficients[c * width + j] = cells[j * count + c];
    }
    return coefficients;
  }

  public double[] intercepts() {
    return Arrays.copyOfRange(cells, cells.length - count, cells.length);
  }
}
