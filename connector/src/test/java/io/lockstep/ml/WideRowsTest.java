package io.lockstep.ml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.lockstep.DistributedMatrix;
import io.lockstep.Lockstep;
import io.lockstep.junit.WithRanks;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

/**
 * Rows that are wider than a panel of any BLAS, or whose square is too large to send to the driver.
 * Row r is the unit vector of column r / 2, with a sign, times {@link #size}.
 */
class WideRowsTest {
  @Test
  @WithRanks(
      value = 2,
      conf = {"spark.driver.maxResultSize=2m", "spark.lockstep.ml.fallback=false"})
  void leastSquaresSendsATriangle(SparkSession spark) {
    checkLeastSquares(rows(spark, 600), 600);
  }

  @Test
  @WithRanks(
      value = 2,
      conf = {"spark.driver.maxResultSize=200k", "spark.lockstep.ml.fallback=false"})
  void everySecondMomentSpansPanelsAndSendsATriangle(SparkSession spark) {
    for (int width : new int[] {49, 64, 170}) {
      Dataset<Row> rows = rows(spark, width);
      checkLeastSquares(rows, width);
      try (var matrix = Lockstep.on(spark).matrix(rows, "features")) {
        assertThat(Math.abs(new PCA().setK(1).fit(matrix).pc().apply(width - 1, 0)))
            .isCloseTo(1, within(1e-9));
        checkProducts(matrix, width);
      }
    }
  }

  private static void checkProducts(DistributedMatrix matrix, int width) {
    double[][] gram = matrix.gram();
    double[][] covariance = matrix.covariance();
    double[][] correlation = matrix.correlation();
    for (int j = 0; j < width; j++) {
      double[] expected = new double[width];
      expected[j] = 2 * size(j) * size(j);
      assertThat(gram[j]).isEqualTo(expected);
      expected[j] /= 2 * width - 1;
      assertThat(covariance[j]).containsExactly(expected, within(1e-9));
      expected[j] = 1;
      assertThat(correlation[j]).containsExactly(expected, within(1e-9));
    }
  }

  private static void checkLeastSquares(Dataset<Row> rows, int width) {
    var model = new LinearRegression().fit(rows);

    assertThat(model.coefficients().toArray())
        .containsExactly(
            IntStream.range(0, width).mapToDouble(j -> 1 / size(j)).toArray(), within(1e-9));
    assertThat(model.intercept()).isCloseTo(1, within(1e-9));
  }

  private static double size(int column) {
    return column + 1;
  }

  private static Dataset<Row> rows(SparkSession spark, int width) {
    return spark
        .range(0, 2L * width, 1, 2)
        .selectExpr("id div 2 + 1 AS size", "id % 2 * 2 - 1 AS sign")
        .selectExpr(
            "double(sign + 1) AS label",
            "concat(array_repeat(0d, int(size - 1)), array(double(sign * size)), array_repeat(0d, int(%d - size))) AS features"
                .formatted(width));
  }
}
