package io.lockstep.internal.matrix;

import io.lockstep.DistributedVector;
import io.lockstep.MatrixBlock;
import io.lockstep.internal.RowOrder;
import java.io.Serializable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * What stands behind a DistributedMatrix. On the driver an operation is a barrier stage; inside a
 * rank's function it runs at once. Arguments have been checked, and vectors are of doubles.
 */
public interface MatrixHandle extends Serializable {
  /** What all ranks do together, to end with the same result. */
  interface Reduction<T> extends Serializable {
    T run(RankMatrix matrix);
  }

  /** Throws if the matrix is closed. */
  MatrixInfo info();

  RowOrder order();

  <T> T reduce(String what, Reduction<T> reduction);

  DistributedVector labels(int index);

  DistributedVector times(double[] x);

  DistributedVector times(DistributedVector x);

  DistributedVector transposeTimes(DistributedVector y);

  /** The factor lies column after column. */
  MatrixHandle times(double[] factor, int count);

  Dataset<Row> toDataFrame();

  Dataset<Row> toDataFrame(String column, DistributedVector values);

  MatrixBlock block();

  void close();
}
