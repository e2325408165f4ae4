package io.lockstep.core.internal.block;

import dev.ludovic.netlib.blas.BLAS;
import dev.ludovic.netlib.blas.NativeBLAS;

/** BLAS stores column after column, so to it every operand is its own transpose. */
record BlasMultiplier(BLAS blas) implements Multiplier {
  /** The rows of the triangle that one product fills. */
  private static final int PANEL = 48;

  @Override
  public void addTimes(int m, int n, int k, double[] a, double[] b, double[] c) {
    if (n == 1) {
      blas.dgemv("T", k, m, 1, a, k, b, 1, 1, c, 1);
    } else {
      blas.dgemm("N", "N", n, m, k, 1, b, n, a, k, 1, c, n);
    }
  }

  @Override
  public void addTransposeTimes(int m, int n, int k, double[] a, double[] b, double[] c) {
    if (n == 1) {
      blas.dgemv("N", m, k, 1, a, m, b, 1, 1, c, 1);
    } else {
      blas.dgemm("N", "T", n, m, k, 1, b, n, a, m, 1, c, n);
    }
  }

  /** The Java BLAS has no blocked {@code dsyrk}, so there {@code dgemm} covers the triangle. */
  @Override
  public void addGram(int n, int k, double[] a, int stride, double[] c) {
    if (blas instanceof NativeBLAS) {
      blas.dsyrk("U", "N", n, k, 1, a, stride, 1, c, n);
      return;
    }
    for (int j = 0; j < n; j += PANEL) {
      int rows = Math.min(PANEL, n - j);
      blas.dgemm("N", "T", j + rows, rows, k, 1, a, 0, stride, a, j, stride, 1, c, j * n, n);
    }
  }
}
