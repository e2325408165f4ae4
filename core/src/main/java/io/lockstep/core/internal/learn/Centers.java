package io.lockstep.core.internal.learn;

/**
 * Centres, with the linear model whose least score names the one nearest to a row. A distance is
 * the square of Euclid's, or else one less the cosine.
 */
public final class Centers {
  public final int count;
  public final int width;
  public final boolean cosine;

  /** Centre after centre. For the cosine they have length 1. */
  public final double[] cells;

  /** Each centre's squared length. */
  public final double[] norms;

  public final double[] model;

  public Centers(int count, double[] cells, boolean cosine) {
    this.count = count;
    this.width = cells.length / count;
    this.cosine = cosine;
    this.cells = cells;
    norms = new double[count];
    model = new double[(width + 1) * count];
    for (int c = 0; c < count; c++) {
      double intercept = 0;
      for (int j = 0; j < width; j++) {
        double cell = cells[c * width + j];
        // Scores are relative to the first centre's, so rows far from the origin lose no accuracy.
        double gap = cell - cells[j];
        model[j * count + c] = -2 * gap;
        intercept += gap * (cell + cells[j]);
        norms[c] += cell * cell;
      }
      model[width * count + c] = cosine ? 0 : intercept;
    }
  }
}
