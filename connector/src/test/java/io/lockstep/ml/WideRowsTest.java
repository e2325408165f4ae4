package io.lockstep.ml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.lockstep.Lockstep;
import io.lockstep.junit.WithRanks;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Rows that are wider than a panel of any BLAS, and whose square is too large to send to the
 * driver. Row r is the unit vector of column r / 2, with a sign, times {@link #size}.
 */
@WithRanks(value = 2, conf = "spark.driver.maxResultSize=2m")
class WideRowsTest {
  @ParameterizedTest
  @ValueSource(ints = {49, 64})
  void productsOfTheColumns(int width, SparkSession spark) {
    try (var matrix = Lockstep.on(spark).matrix(rows(spark, width), "features")) {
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
  }

  @ParameterizedTest
  @ValueSource(ints = {49, 600})
  void leastSquares(int width, SparkSession spark) {
    var model = new LinearRegression().fit(rows(spark, width));

    assertThat(model.coefficients().toArray())
        .containsExactly(
            IntStream.range(0, width).mapToDouble(j -> 1 / size(j)).toArray(), within(1e-9));
    assertThat(model.intercept()).isCloseTo(1, within(1e-9));
  }

  @ParameterizedTest
  @ValueSource(ints = {49, 600})
  void principalComponents(int width, SparkSession spark) {
    var model = new PCA().setInputCol("features").setK(1).fit(rows(spark, width));

    assertThat(Math.abs(model.pc().apply(width - 1, 0))).isCloseTo(1, within(1e-9));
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
            "transform(sequence(1, %d), j -> double(if(j = size, sign * size, 0))) AS features"
                .formatted(width));
  }
}
