package io.lockstep.internal.selftest;

import io.lockstep.DistributedMatrix;
import io.lockstep.Lockstep;
import io.lockstep.ml.KMeans;
import java.util.List;
import java.util.Optional;
import org.apache.spark.ml.clustering.KMeansModel;
import org.apache.spark.ml.linalg.Matrices;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A k-means fit from a DataFrame to a model, on rows whose clusters are known. */
final class SmallFit {
  static final String NAME = "fit k-means";

  private static final int ROWS = 3000;

  private SmallFit() {}

  /** What it got wrong, if anything. */
  static Optional<String> run(SparkSession spark) {
    // Three clusters, whose rows lie in turn 1 above and 1 below their centre.
    Dataset<Row> rows =
        spark
            .range(ROWS)
            .selectExpr("array(float(id % 3 * 100), float(id % 2 * 2 - 1)) as features");
    KMeans kmeans =
        new KMeans()
            .setK(3)
            .setInitialCenters(Matrices.dense(3, 2, new double[] {20, 90, 230, 5, 5, 5}));
    try (DistributedMatrix matrix = Lockstep.on(spark).matrix(rows, "features")) {
      KMeansModel model = kmeans.fit(matrix);
      List<Vector> centres = List.of(model.clusterCenters());
      List<Vector> right =
          List.of(Vectors.dense(0, 0), Vectors.dense(100, 0), Vectors.dense(200, 0));
      double cost = model.summary().trainingCost();
      return centres.equals(right) && Math.abs(cost - ROWS) < 1e-6
          ? Optional.empty()
          : Optional.of(
              "The centres are %s at a cost of %s, and should be %s at %d."
                  .formatted(centres, cost, right, ROWS));
    }
  }
}
