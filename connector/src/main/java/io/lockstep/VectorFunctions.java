package io.lockstep;

import io.lockstep.internal.sql.fold.Statistic;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.functions;

/**
 * The SQL functions {@code vec_sum} to {@code vec_stddev}, for the DataFrame API of a session that
 * has {@link LockstepExtensions}.
 *
 * <p>Each aggregates a column of arrays of numbers, or of {@code ml.linalg.Vector}s, element by
 * element into an {@code array<double>}. Null vectors are skipped, and a group with none gives
 * null. Vectors of unequal length in a group, and a null inside a vector, are errors.
 */
public final class VectorFunctions {
  private VectorFunctions() {}

  /** The sum of each element. */
  public static Column vecSum(Column vectors) {
    return call(Statistic.SUM, vectors);
  }

  /** The mean of each element. */
  public static Column vecAvg(Column vectors) {
    return call(Statistic.AVG, vectors);
  }

  /** The least value of each element. NaN is the greatest value, as in Spark SQL. */
  public static Column vecMin(Column vectors) {
    return call(Statistic.MIN, vectors);
  }

  /** The greatest value of each element. NaN is the greatest value, as in Spark SQL. */
  public static Column vecMax(Column vectors) {
    return call(Statistic.MAX, vectors);
  }

  /** The sample variance of each element; null for fewer than two vectors. */
  public static Column vecVar(Column vectors) {
    return call(Statistic.VAR, vectors);
  }

  /** The sample standard deviation of each element; null for fewer than two vectors. */
  public static Column vecStddev(Column vectors) {
    return call(Statistic.STDDEV, vectors);
  }

  private static Column call(Statistic statistic, Column vectors) {
    return functions.call_function(statistic.functionName(), vectors);
  }
}
