package io.lockstep.internal.sql;

import io.lockstep.internal.sql.fold.Statistic;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;

/** A vector aggregate that Lockstep's plan can run: one of its own, or Spark's. */
record VectorCall(Statistic statistic, Dialect dialect, Expression input) {
  /** By name, because Spark has these only from 4.2. */
  private static final Map<String, Statistic> SPARKS_OWN =
      Map.of(
          "org.apache.spark.sql.catalyst.expressions.VectorSum", Statistic.SUM,
          "org.apache.spark.sql.catalyst.expressions.VectorAvg", Statistic.AVG);

  static Optional<VectorCall> of(Expression function) {
    if (function instanceof VectorAggregate own) {
      return Optional.of(new VectorCall(own.statistic(), own.dialect(), own.children().head()));
    }
    return Optional.ofNullable(SPARKS_OWN.get(function.getClass().getName()))
        .map(statistic -> new VectorCall(statistic, Dialect.SPARK, function.children().head()));
  }
}
