package io.lockstep.ml;

import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** Seeded rows to train on. */
final class Samples {
  static final int ROWS = 400;
  static final int WIDTH = 6;

  private static final StructType SCHEMA =
      new StructType()
          .add("dense", SQLDataTypes.VectorType())
          .add("sparse", SQLDataTypes.VectorType())
          .add("mixed", SQLDataTypes.VectorType())
          .add("doubles", "array<double>")
          .add("floats", "array<float>")
          .add("binary", "double")
          .add("ternary", "int")
          .add("real", "double")
          .add("weight", "double");

  private Samples() {}

  /**
   * The same features in five columns, labels of three kinds, and weights of which some are 0. The
   * features have unequal spreads and means, and many zeros. No row is all zeros.
   */
  static Dataset<Row> of(SparkSession spark, int partitions) {
    return frame(
        spark, IntStream.range(0, ROWS).mapToObj(Samples::row).toList(), SCHEMA, partitions);
  }

  /** Each row is a label, a weight and then the features. */
  static Dataset<Row> table(SparkSession spark, double[]... rows) {
    var schema =
        new StructType()
            .add("label", "double")
            .add("weight", "double")
            .add("features", SQLDataTypes.VectorType());
    List<Row> all =
        Arrays.stream(rows)
            .map(
                x ->
                    RowFactory.create(
                        x[0], x[1], Vectors.dense(Arrays.copyOfRange(x, 2, x.length))))
            .toList();
    return frame(spark, all, schema, 2);
  }

  static double[] row(double... cells) {
    return cells;
  }

  /** Sparse {@code features}, of which the first 20 decide the {@code label}. */
  static Dataset<Row> wide(SparkSession spark, int width, int partitions) {
    var random = new SplittableRandom(width);
    List<Row> rows =
        IntStream.range(0, ROWS)
            .mapToObj(
                id -> {
                  int[] columns = {random.nextInt(20), random.nextInt(20, width - 1), width - 1};
                  Vector x = Vectors.sparse(width, columns, random.doubles(3, 1, 2).toArray());
                  return RowFactory.create(x, columns[0] + random.nextInt(8) > 13 ? 1.0 : 0.0);
                })
            .toList();
    var schema = new StructType().add("features", SQLDataTypes.VectorType()).add("label", "double");
    return frame(spark, rows, schema, partitions);
  }

  private static Dataset<Row> frame(
      SparkSession spark, List<Row> rows, StructType schema, int partitions) {
    var context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    return spark.createDataFrame(context.parallelize(rows, partitions), schema);
  }

  private static Row row(int id) {
    var random = new SplittableRandom(id);
    double[] x = new double[WIDTH];
    float[] narrow = new float[WIDTH];
    double score = 0;
    for (int j = 0; j < WIDTH; j++) {
      boolean stored = j == 0 || random.nextInt(3) > 0;
      narrow[j] = stored ? (float) ((random.nextGaussian() + 0.5) * (0.5 + j / 3.0)) : 0;
      x[j] = narrow[j];
      score += x[j] * (j % 3 - 1) / (1 + j);
    }
    double noisy = score + random.nextGaussian();
    Vector dense = Vectors.dense(x);
    return RowFactory.create(
        dense,
        dense.toSparse(),
        id % 50 < 25 ? dense : dense.toSparse(),
        x,
        narrow,
        noisy > 0 ? 1.0 : 0.0,
        noisy > 0.3 ? 2 : x[1] + random.nextGaussian() > 0 ? 1 : 0,
        3 * noisy + 10,
        id % 7 == 0 ? 0 : random.nextDouble(0.5, 3));
  }
}
