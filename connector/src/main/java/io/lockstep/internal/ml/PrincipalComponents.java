package io.lockstep.internal.ml;

import dev.ludovic.netlib.lapack.LAPACK;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.block.SecondMoments;
import io.lockstep.internal.SizeLimitException;
import io.lockstep.internal.matrix.MatrixInfo;
import java.util.Arrays;
import org.apache.spark.ml.linalg.DenseMatrix;
import org.apache.spark.ml.linalg.DenseVector;
import org.netlib.util.intW;

/** The leading eigenvectors of the covariance, and the share of the variance along each. */
public record PrincipalComponents(DenseMatrix components, DenseVector explainedVariance) {
  public static PrincipalComponents of(Training training, int k) {
    MatrixInfo info = training.matrix().info();
    if (k > info.width()) {
      throw new IllegalArgumentException(
          "k is %,d, but column '%s' has %,d features. Ask for at most that many components."
              .formatted(k, info.name(), info.width()));
    }
    if (info.width() > SecondMoments.MAX_WIDTH) {
      throw new SizeLimitException(
          "PCA takes at most %,d features, and column '%s' has %,d. Select fewer first."
              .formatted(SecondMoments.MAX_WIDTH, info.name(), info.width()));
    }
    if (info.rows() < 2) {
      throw new LockstepException(
          "Column '%s' has one row, which has no covariance. PCA needs at least two."
              .formatted(info.name()));
    }
    double divisor = (double) info.rows() - 1;
    double[][] scatter =
        training.run(null, (set, progress) -> set.scatter(set.measure())).toSquare();
    return decompose(
        Arrays.stream(scatter).flatMapToDouble(Arrays::stream).map(x -> x / divisor).toArray(),
        info.width(),
        k);
  }

  /** A symmetric solver would be quicker, but only MLlib's routine gives MLlib's signs. */
  private static PrincipalComponents decompose(double[] covariance, int n, int k) {
    double[] variances = new double[n];
    double[] left = new double[n * n];
    double[] right = new double[n * n];
    double[] work = new double[7 * n * n + 8 * n];
    var info = new intW(0);
    LAPACK
        .getInstance()
        .dgesdd(
            "A",
            n,
            n,
            covariance,
            n,
            variances,
            left,
            n,
            right,
            n,
            work,
            work.length,
            new int[8 * n],
            info);
    if (info.val != 0) {
      throw new LockstepException(
          "LAPACK could not decompose the covariance (dgesdd gave %d). Standardize the features first."
              .formatted(info.val));
    }
    double total = Arrays.stream(variances).sum();
    return new PrincipalComponents(
        new DenseMatrix(n, k, Arrays.copyOf(left, n * k)),
        new DenseVector(Arrays.stream(variances, 0, k).map(each -> each / total).toArray()));
  }
}
