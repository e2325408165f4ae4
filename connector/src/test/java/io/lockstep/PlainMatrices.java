package io.lockstep;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** Matrices as Java arrays: the input of the matrix tests, and their reference. */
final class PlainMatrices {
  /** How a DataFrame holds the rows. */
  enum Storage {
    FLOATS,
    DOUBLES,
    SPARSE_VECTORS,
    MIXED_VECTORS
  }

  private PlainMatrices() {}

  /** Small integers, so that every product is exact, in floats too. */
  static double[][] integers(long seed, int rows, int width, double density) {
    var random = new Random(seed);
    double[][] cells = new double[rows][width];
    for (double[] row : cells) {
      Arrays.setAll(row, c -> random.nextDouble() < density ? random.nextInt(19) - 9 : 0);
    }
    return cells;
  }

  static String id(int row) {
    return "row " + row + "-".repeat(row % 11);
  }

  /** The columns {@code id} and {@code x}, with a null row before every tenth. */
  static Dataset<Row> frame(SparkSession spark, double[][] cells, Storage storage, int partitions) {
    List<Row> rows = new ArrayList<>();
    for (int r = 0; r < cells.length; r++) {
      if (r % 10 == 0) {
        rows.add(RowFactory.create("skipped", null));
      }
      Vector dense = Vectors.dense(cells[r]);
      Object value =
          switch (storage) {
            case FLOATS -> Arrays.stream(cells[r]).mapToObj(x -> (float) x).toArray(Float[]::new);
            case DOUBLES -> cells[r];
            case SPARSE_VECTORS -> dense.toSparse();
            case MIXED_VECTORS -> r < cells.length / 2 || r % 3 == 0 ? dense : dense.toSparse();
          };
      rows.add(RowFactory.create(id(r), value));
    }
    var type =
        switch (storage) {
          case FLOATS -> DataTypes.createArrayType(DataTypes.FloatType);
          case DOUBLES -> DataTypes.createArrayType(DataTypes.DoubleType);
          case SPARSE_VECTORS, MIXED_VECTORS -> SQLDataTypes.VectorType();
        };
    return spark.createDataFrame(
        JavaSparkContext.fromSparkContext(spark.sparkContext()).parallelize(rows, partitions),
        new StructType().add("id", DataTypes.StringType).add("x", type));
  }

  /** Checks that the frame pairs each row's id with that row. */
  static void assertRowsById(Dataset<Row> frame, double[][] expected) {
    List<Row> rows = frame.collectAsList();
    List<String> ids = IntStream.range(0, expected.length).mapToObj(PlainMatrices::id).toList();
    assertThat(rows).extracting(row -> row.getString(0)).containsExactlyInAnyOrderElementsOf(ids);
    for (Row row : rows) {
      double[] found =
          row.get(1) instanceof Vector vector
              ? vector.toArray()
              : row.get(1) instanceof Double one
                  ? new double[] {one}
                  : row.<Number>getList(1).stream().mapToDouble(Number::doubleValue).toArray();
      assertThat(found).isEqualTo(expected[ids.indexOf(row.getString(0))]);
    }
  }

  static double[][] transpose(double[][] a) {
    double[][] result = new double[a[0].length][a.length];
    for (int r = 0; r < a.length; r++) {
      for (int c = 0; c < result.length; c++) result[c][r] = a[r][c];
    }
    return result;
  }

  static double[][] times(double[][] a, double[][] b) {
    double[][] columns = transpose(b);
    return Arrays.stream(a).map(row -> times(columns, row)).toArray(double[][]::new);
  }

  static double[] times(double[][] a, double[] x) {
    double[] result = new double[a.length];
    for (int r = 0; r < a.length; r++) {
      for (int c = 0; c < x.length; c++) result[r] += a[r][c] * x[c];
    }
    return result;
  }

  /** Two passes. */
  static double[][] covariance(double[][] a) {
    double[][] centred = transpose(a);
    for (double[] column : centred) {
      double mean = Arrays.stream(column).average().orElseThrow();
      Arrays.setAll(column, r -> (column[r] - mean) / Math.sqrt(a.length - 1.0));
    }
    return times(centred, transpose(centred));
  }

  static void assertClose(double[][] actual, double[][] expected, double tolerance) {
    assertThat(actual).hasDimensions(expected.length, expected[0].length);
    for (int r = 0; r < expected.length; r++) {
      assertThat(actual[r]).containsExactly(expected[r], within(tolerance));
    }
  }
}
