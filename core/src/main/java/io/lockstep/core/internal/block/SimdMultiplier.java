package io.lockstep.core.internal.block;

import static jdk.incubator.vector.VectorOperators.FMA;

import dev.ludovic.netlib.blas.BLAS;
import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.VectorSpecies;

/**
 * Products on the Vector API. A block is a copy of some rows of A, which stays in the second cache.
 * A panel is a copy of two vectors' worth of B's columns, which stays in the first. A patch is the
 * four rows of C below a panel, which stay in eight registers; with more rows the JIT spills them.
 * The Java BLAS instead takes dot products and adds up their lanes, at less than half the speed.
 *
 * <p>The API's own methods share one type profile among all their callers. If that has seen two
 * species, Java 17 keeps vectors on the heap, which is thirty times slower. So this uses the
 * species of Spark's BLAS, and calls {@code lanewise}, which is profiled here, and not {@code fma}.
 */
final class SimdMultiplier implements Multiplier {
  private static final VectorSpecies<Double> SPECIES = DoubleVector.SPECIES_MAX;
  private static final int LANES = SPECIES.length();
  private static final int PANEL_COLUMNS = 2 * LANES;
  private static final int PANEL_ROWS = 256;
  private static final int PATCH_ROWS = 4;
  private static final int BLOCK_ROWS = 128;

  private final Multiplier forVectors = new BlasMultiplier(BLAS.getInstance());
  private final double[] panel = new double[PANEL_ROWS * PANEL_COLUMNS];
  private final double[] patch = new double[PATCH_ROWS * PANEL_COLUMNS];

  /** An array for each row saves the inner loop its index arithmetic. */
  private final double[][] block = new double[BLOCK_ROWS][0];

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
    for (int top = 0; top < a.rows; top += BLOCK_ROWS) {
      int bottom = Math.min(top + BLOCK_ROWS, a.rows);
      for (int from = 0; from < b.rows; from += PANEL_ROWS) {
        int depth = Math.min(PANEL_ROWS, b.rows - from);
        fillBlock(a, top * a.down + from * a.across, bottom - top, depth);
        for (int column = 0; column < (triangle ? bottom : n); column += PANEL_COLUMNS) {
          int columns = Math.min(PANEL_COLUMNS, n - column);
          fillPanel(b, from * b.down + column, depth, columns);
          for (int row = triangle ? Math.max(top, column) : top; row < bottom; row += PATCH_ROWS) {
            multiply(row - top, depth);
            addPatch(c, row * n + column, n, Math.min(PATCH_ROWS, bottom - row), columns);
          }
        }
      }
    }
  }

  private void fillBlock(Operand a, int first, int rows, int depth) {
    for (int row = 0; row < BLOCK_ROWS && row < rows + PATCH_ROWS; row++) {
      if (block[row].length < depth) {
        block[row] = new double[depth];
      }
    }
    for (int row = 0; row < rows; row++) {
      int from = first + row * a.down;
      double[] to = block[row];
      if (a.across == 1) {
        System.arraycopy(a.cells, from, to, 0, depth);
      } else {
        for (int i = 0; i < depth; i++) to[i] = a.cells[from + i * a.across];
      }
    }
  }

  private void fillPanel(Operand b, int first, int depth, int columns) {
    for (int i = 0; i < depth; i++) {
      int from = first + i * b.down;
      if (columns == PANEL_COLUMNS) {
        DoubleVector.fromArray(SPECIES, b.cells, from).intoArray(panel, i * PANEL_COLUMNS);
        DoubleVector.fromArray(SPECIES, b.cells, from + LANES)
            .intoArray(panel, i * PANEL_COLUMNS + LANES);
      } else {
        System.arraycopy(b.cells, from, panel, i * PANEL_COLUMNS, columns);
      }
    }
  }

  /** Always fills a whole patch. What lies beyond the edge of C is never read. */
  private void multiply(int first, int depth) {
    double[] a0 = block[first];
    double[] a1 = block[first + 1];
    double[] a2 = block[first + 2];
    double[] a3 = block[first + 3];
    double[] b = panel;
    DoubleVector left0 = DoubleVector.zero(SPECIES);
    DoubleVector left1 = left0;
    DoubleVector left2 = left0;
    DoubleVector left3 = left0;
    DoubleVector right0 = left0;
    DoubleVector right1 = left0;
    DoubleVector right2 = left0;
    DoubleVector right3 = left0;
    for (int i = 0; i < depth; i++) {
      DoubleVector left = DoubleVector.fromArray(SPECIES, b, i * PANEL_COLUMNS);
      DoubleVector right = DoubleVector.fromArray(SPECIES, b, i * PANEL_COLUMNS + LANES);
      DoubleVector x = DoubleVector.broadcast(SPECIES, a0[i]);
      left0 = x.lanewise(FMA, left, left0);
      right0 = x.lanewise(FMA, right, right0);
      x = DoubleVector.broadcast(SPECIES, a1[i]);
      left1 = x.lanewise(FMA, left, left1);
      right1 = x.lanewise(FMA, right, right1);
      x = DoubleVector.broadcast(SPECIES, a2[i]);
      left2 = x.lanewise(FMA, left, left2);
      right2 = x.lanewise(FMA, right, right2);
      x = DoubleVector.broadcast(SPECIES, a3[i]);
      left3 = x.lanewise(FMA, left, left3);
      right3 = x.lanewise(FMA, right, right3);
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
