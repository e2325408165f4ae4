package io.lockstep.core.internal.block;

import dev.ludovic.netlib.blas.BLAS;
import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.VectorSpecies;

/**
 * Products on the Vector API. A panel is a copy of two vectors' worth of B's columns, which stays
 * in the first cache. A patch is the four rows of C below a panel, which stay in eight registers.
 * The Java BLAS instead takes dot products and adds up their lanes, at less than half the speed.
 */
final class SimdMultiplier implements Multiplier {
  private static final VectorSpecies<Double> SPECIES = DoubleVector.SPECIES_PREFERRED;
  private static final int LANES = SPECIES.length();
  private static final int PANEL_COLUMNS = 2 * LANES;
  private static final int PANEL_ROWS = 256;
  private static final int PATCH_ROWS = 4;

  private final Multiplier forVectors = new BlasMultiplier(BLAS.getInstance());
  private final double[] panel = new double[PANEL_ROWS * PANEL_COLUMNS];
  private final double[] patch = new double[PATCH_ROWS * PANEL_COLUMNS];

  /** Cell (i, j) is at {@code i * down + j * across}. */
  @SuppressWarnings("ArrayRecordComponent")
  private record Operand(double[] cells, int rows, int columns, int down, int across) {}

  @Override
  public void addTimes(int m, int n, int k, double[] a, double[] b, double[] c) {
    if (n == 1) {
      forVectors.addTimes(m, n, k, a, b, c);
    } else {
      add(new Operand(a, m, k, k, 1), new Operand(b, k, n, n, 1), c, false);
    }
  }

  @Override
  public void addTransposeTimes(int m, int n, int k, double[] a, double[] b, double[] c) {
    if (n == 1) {
      forVectors.addTransposeTimes(m, n, k, a, b, c);
    } else {
      add(new Operand(a, m, k, 1, m), new Operand(b, k, n, n, 1), c, false);
    }
  }

  @Override
  public void addGram(int n, int k, double[] a, int stride, double[] c) {
    add(new Operand(a, n, k, 1, stride), new Operand(a, k, n, stride, 1), c, true);
  }

  private void add(Operand a, Operand b, double[] c, boolean triangle) {
    int n = b.columns;
    for (int from = 0; from < b.rows; from += PANEL_ROWS) {
      int depth = Math.min(PANEL_ROWS, b.rows - from);
      for (int column = 0; column < n; column += PANEL_COLUMNS) {
        int columns = Math.min(PANEL_COLUMNS, n - column);
        pack(b, from * b.down + column, depth, columns);
        for (int row = triangle ? column : 0; row < a.rows; row += PATCH_ROWS) {
          int rows = Math.min(PATCH_ROWS, a.rows - row);
          multiply(a.cells, row * a.down + from * a.across, a.down, a.across, rows, depth);
          addPatch(c, row * n + column, n, rows, columns);
        }
      }
    }
  }

  private void pack(Operand b, int first, int depth, int columns) {
    for (int i = 0; i < depth; i++) {
      System.arraycopy(b.cells, first + i * b.down, panel, i * PANEL_COLUMNS, columns);
    }
  }

  /** Always fills a whole patch. What lies beyond the edge of C is never read. */
  private void multiply(double[] a, int first, int down, int across, int rows, int depth) {
    int second = Math.min(1, rows - 1) * down;
    int third = Math.min(2, rows - 1) * down;
    int fourth = (rows - 1) * down;
    double[] b = panel;
    DoubleVector left0 = DoubleVector.zero(SPECIES);
    DoubleVector left1 = left0;
    DoubleVector left2 = left0;
    DoubleVector left3 = left0;
    DoubleVector right0 = left0;
    DoubleVector right1 = left0;
    DoubleVector right2 = left0;
    DoubleVector right3 = left0;
    for (int i = 0, at = first; i < depth; i++, at += across) {
      DoubleVector left = DoubleVector.fromArray(SPECIES, b, i * PANEL_COLUMNS);
      DoubleVector right = DoubleVector.fromArray(SPECIES, b, i * PANEL_COLUMNS + LANES);
      DoubleVector x = DoubleVector.broadcast(SPECIES, a[at]);
      left0 = x.fma(left, left0);
      right0 = x.fma(right, right0);
      x = DoubleVector.broadcast(SPECIES, a[at + second]);
      left1 = x.fma(left, left1);
      right1 = x.fma(right, right1);
      x = DoubleVector.broadcast(SPECIES, a[at + third]);
      left2 = x.fma(left, left2);
      right2 = x.fma(right, right2);
      x = DoubleVector.broadcast(SPECIES, a[at + fourth]);
      left3 = x.fma(left, left3);
      right3 = x.fma(right, right3);
    }
    left0.intoArray(patch, 0);
    right0.intoArray(patch, LANES);
    left1.intoArray(patch, 2 * LANES);
    right1.intoArray(patch, 3 * LANES);
    left2.intoArray(patch, 4 * LANES);
    right2.intoArray(patch, 5 * LANES);
    left3.intoArray(patch, 6 * LANES);
    right3.intoArray(patch, 7 * LANES);
  }

  private void addPatch(double[] c, int first, int down, int rows, int columns) {
    for (int row = 0; row < rows; row++) {
      int from = row * PANEL_COLUMNS;
      int to = first + row * down;
      int j = 0;
      for (; j + LANES <= columns; j += LANES) {
        DoubleVector.fromArray(SPECIES, patch, from + j)
            .add(DoubleVector.fromArray(SPECIES, c, to + j))
            .intoArray(c, to + j);
      }
      for (; j < columns; j++) c[to + j] += patch[from + j];
    }
  }
}
