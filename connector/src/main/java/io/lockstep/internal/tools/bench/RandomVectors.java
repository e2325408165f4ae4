package io.lockstep.internal.tools.bench;

import java.util.SplittableRandom;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;

/** A cached DataFrame of seeded dense vectors, one partition per core. Closing uncaches it. */
record RandomVectors(Dataset<Row> data, int rows, int width) implements AutoCloseable {
  static final String COLUMN = "features";

  static RandomVectors cache(Bench bench, int rows, int width) {
    Dataset<Row> data =
        bench
            .spark()
            .range(0, rows, 1, bench.context().defaultParallelism())
            .map(
                (MapFunction<Long, Row>)
                    id ->
                        RowFactory.create(
                            Vectors.dense(new SplittableRandom(id).doubles(width).toArray())),
                Encoders.row(new StructType().add(COLUMN, SQLDataTypes.VectorType())))
            .cache();
    data.count();
    return new RandomVectors(data, rows, width);
  }

  @Override
  public void close() {
    data.unpersist(true);
  }
}
