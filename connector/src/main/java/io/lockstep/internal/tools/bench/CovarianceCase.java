package io.lockstep.internal.tools.bench;

import static io.lockstep.internal.tools.bench.RandomVectors.COLUMN;

import io.lockstep.DistributedMatrix;
import java.util.Arrays;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.mllib.linalg.Vector;
import org.apache.spark.mllib.linalg.Vectors;
import org.apache.spark.mllib.linalg.distributed.RowMatrix;

/** The covariance of 200,000 x 256, with both sides' rows in memory. */
final class CovarianceCase {
  private static final int ROWS = 200_000;
  private static final int WIDTH = 256;
  private static final int WARM_UPS = 2;
  private static final int ROUNDS = 5;

  private CovarianceCase() {}

  static CaseResult run(Bench bench) {
    try (var input = RandomVectors.cache(bench, Math.max(2, bench.scaled(ROWS)), WIDTH)) {
      JavaRDD<Vector> vectors =
          input
              .data()
              .javaRDD()
              .map(row -> Vectors.fromML(row.<org.apache.spark.ml.linalg.Vector>getAs(0)))
              .cache();
      var rows = new RowMatrix(vectors.rdd(), vectors.count(), WIDTH);
      long start = System.nanoTime();
      try (DistributedMatrix matrix = bench.lockstep().matrix(input.data(), COLUMN)) {
        double loadMs = (System.nanoTime() - start) / 1e6;
        return new Race(
                "covariance",
                () -> Arrays.stream(matrix.covariance()).flatMapToDouble(Arrays::stream).toArray())
            .baseline("RowMatrix.computeCovariance", () -> rows.computeCovariance().toArray())
            .run(bench.scaled(WARM_UPS), bench.scaled(ROUNDS))
            .with("first load, not in the time, ms", loadMs);
      } finally {
        vectors.unpersist(true);
      }
    }
  }
}
