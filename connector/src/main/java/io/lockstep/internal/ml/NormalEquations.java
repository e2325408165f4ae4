package io.lockstep.internal.ml;

import dev.ludovic.netlib.blas.BLAS;
import dev.ludovic.netlib.lapack.LAPACK;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Optional;
import org.netlib.util.intW;

/**
 * All that least squares needs of the rows. The driver solves it, with no rank kept waiting.
 *
 * @param scatter the weighted products of the centred features
 * @param cross their products with the centred labels
 */
@SuppressWarnings("ArrayRecordComponent")
record NormalEquations(
    double weight, Moments features, Moments label, double[][] scatter, double[] cross)
    implements Serializable {

  /** A feature is collinear if those before it leave less than this share of it unexplained. */
  private static final double COLLINEAR = 1e-13;

  LeastSquaresFit.Result solve(Descent options, Progress progress) {
    double unit = LeastSquaresFit.unit(label.means()[0], label.spreads(weight)[0], options);
    return unit == 0
        ? new LeastSquaresFit.Result(LinearModel.constant(cross.length, label.means()))
        : new Standardized(this, options, unit).solve(progress);
  }

  /** Minimizes {@code x'Ax / 2 - b'x + constant}, in the units of the features' spreads. */
  private static final class Standardized {
    private final BLAS blas = BLAS.getInstance();
    private final LAPACK lapack = LAPACK.getInstance();
    private final NormalEquations sums;
    private final Descent options;
    private final double unit;
    private final int width;
    private final double[] spreads;
    private final double[] means;
    private final double[] b;
    private final double constant;

    /** The upper triangle, column after column. */
    private final double[] a;

    private boolean singular;

    Standardized(NormalEquations sums, Descent options, double unit) {
      this.sums = sums;
      this.options = options;
      this.unit = unit;
      width = sums.cross.length;
      spreads = sums.features.spreads(sums.weight);
      means = new double[width];
      Arrays.setAll(means, j -> sums.features.means()[j] * inverse(j));
      // Without an intercept to absorb them, the means go back in.
      double uncentred = options.fitIntercept() ? 0 : 1;
      double labelMean = uncentred * sums.label.means()[0] / unit;
      constant =
          (sums.label.deviations()[0] / sums.weight / (unit * unit) + labelMean * labelMean) / 2;
      a = new double[width * (width + 1) / 2];
      b = new double[width];
      for (int j = 0, at = 0; j < width; j++) {
        double by = inverse(j) / sums.weight;
        for (int i = 0; i <= j; i++) {
          a[at++] = sums.scatter[j][i] * inverse(i) * by + uncentred * means[i] * means[j];
        }
        a[at - 1] += options.l2(spreads[j]) / unit;
        b[j] = sums.cross[j] * by / unit + means[j] * labelMean;
        if (a[at - 1] == 0) {
          // A constant column. This makes its coefficient 0, and leaves the others solvable.
          a[at - 1] = 1;
          singular = true;
        }
      }
    }

    LeastSquaresFit.Result solve(Progress progress) {
      Optional<double[]> factor = options.hasL1() ? Optional.empty() : factor();
      if (factor.isPresent()) {
        double[] x = b.clone();
        lapack.dpptrs("U", width, 1, factor.get(), x, width, new intW(0));
        return new LeastSquaresFit.Result(
            model(x, new double[1]), singular ? new double[1] : inverseDiagonal(factor.get()));
      }
      // From zero, descent finds the shortest of the solutions that collinear features allow.
      double[] l1 = Arrays.stream(spreads).map(spread -> options.l1(spread) / unit).toArray();
      var solution =
          new QuasiNewton(Shard.whole(width), this::evaluate, l1, options)
              .minimize(new double[width], progress);
      return new LeastSquaresFit.Result(model(solution.x(), solution.history()));
    }

    private double evaluate(double[] x, double[] gradient) {
      blas.dspmv("U", width, 1, a, x, 1, 0, gradient, 1);
      double value = blas.ddot(width, x, 1, gradient, 1) / 2 - blas.ddot(width, x, 1, b, 1);
      blas.daxpy(width, -1, b, 1, gradient, 1);
      return value + constant;
    }

    /** Cholesky's, unless features are collinear. Rounding can hide that from LAPACK. */
    private Optional<double[]> factor() {
      double[] factor = a.clone();
      var info = new intW(0);
      lapack.dpptrf("U", width, factor, info);
      for (int j = 0; j < width; j++) {
        double pivot = factor[diagonal(j)];
        if (info.val != 0 || pivot * pivot < COLLINEAR * a[diagonal(j)]) {
          return Optional.empty();
        }
      }
      return Optional.of(factor);
    }

    private double[] inverseDiagonal(double[] factor) {
      double[] result = new double[options.fitIntercept() ? width + 1 : width];
      if (options.fitIntercept()) {
        double[] solved = means.clone();
        lapack.dpptrs("U", width, 1, factor, solved, width, new intW(0));
        result[width] = (1 + blas.ddot(width, means, 1, solved, 1)) / sums.weight;
      }
      lapack.dpptri("U", width, factor, new intW(0));
      for (int j = 0; j < width; j++) {
        result[j] = factor[diagonal(j)] / (sums.weight * spreads[j] * spreads[j]);
      }
      return result;
    }

    private LinearModel model(double[] x, double[] history) {
      double[] cells = new double[width + 1];
      for (int j = 0; j < width; j++) cells[j] = x[j] * unit * inverse(j);
      if (options.fitIntercept()) {
        cells[width] = sums.label.means()[0] - unit * blas.ddot(width, x, 1, means, 1);
      }
      return new LinearModel(1, cells, history);
    }

    private double inverse(int j) {
      return spreads[j] == 0 ? 0 : 1 / spreads[j];
    }

    private static int diagonal(int j) {
      return j * (j + 3) / 2;
    }
  }
}
