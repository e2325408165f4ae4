package io.lockstep.internal.tools.bench;

import java.util.SplittableRandom;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** Seeded features, with labels that a logistic model drew. */
enum TrainingData {
  /** 256 standard normal features. Each is correlated with the one before it by 0.95. */
  CORRELATED {
    @Override
    Vector features(SplittableRandom random) {
      double[] x = new double[256];
      x[0] = random.nextGaussian();
      for (int j = 1; j < x.length; j++) {
        x[j] = 0.95 * x[j - 1] + Math.sqrt(1 - 0.95 * 0.95) * random.nextGaussian();
      }
      return Vectors.dense(x);
    }
  },

  /** 64 of 2^20 features, anywhere among them. */
  WIDE {
    @Override
    Vector features(SplittableRandom random) {
      int[] columns = random.ints(0, 1 << 20).distinct().limit(64).sorted().toArray();
      return Vectors.sparse(1 << 20, columns, random.doubles(64, 0.5, 1.5).toArray());
    }
  };

  static final String FEATURES = "features";
  static final String LABEL = "label";

  abstract Vector features(SplittableRandom random);

  /** One partition for each core. The caller uncaches it. */
  Dataset<Row> cache(Bench bench, int rows) {
    var schema =
        new StructType().add(FEATURES, SQLDataTypes.VectorType()).add(LABEL, DataTypes.DoubleType);
    Dataset<Row> data =
        bench
            .spark()
            .range(0, rows, 1, bench.context().defaultParallelism())
            .map((MapFunction<Long, Row>) this::row, Encoders.row(schema))
            .cache();
    data.count();
    return data;
  }

  private Row row(long id) {
    var random = new SplittableRandom(id);
    Vector x = features(random);
    var stored = x.toSparse();
    double margin = 0;
    for (int at = 0; at < stored.values().length; at++) {
      double truth = new SplittableRandom(~stored.indices()[at]).nextDouble(-0.4, 0.4);
      margin += truth * stored.values()[at];
    }
    return RowFactory.create(x, random.nextDouble() * (1 + Math.exp(-margin)) < 1 ? 1.0 : 0.0);
  }
}
