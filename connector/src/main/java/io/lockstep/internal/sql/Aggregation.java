package io.lockstep.internal.sql;

import io.lockstep.barrier.internal.spark.Scala;
import io.lockstep.internal.catalyst.ShuffleAggregate;
import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.InterpretedUnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.types.DataTypes;

/**
 * What a query asks for, in Catalyst's terms.
 *
 * @param columns those of the input rows
 * @param keys already normalized by Spark, so that there is one NaN and one zero
 * @param results computed from the keys and the aggregates' results
 * @param deterministic false if the input's plan declares that its rows may change between reads
 */
record Aggregation(
    List<Attribute> columns,
    List<NamedExpression> keys,
    List<AggregateExpression> aggregates,
    List<NamedExpression> results,
    boolean deterministic)
    implements Serializable {
  List<AggregateExpression> vectors() {
    return aggregates.stream().filter(Aggregation::isVector).toList();
  }

  /** The aggregates of ordinary columns. */
  List<AggregateExpression> scalars() {
    return aggregates.stream().filter(aggregate -> !isVector(aggregate)).toList();
  }

  List<Attribute> keyColumns() {
    return keys.stream().map(NamedExpression::toAttribute).toList();
  }

  boolean reads(Attribute column) {
    return Stream.concat(keys.stream().map(Expression.class::cast), aggregates.stream())
        .anyMatch(each -> each.references().contains(column));
  }

  /** The same with one more input column, of longs, whose sum is the last result. */
  Aggregation withSumOfNewColumn() {
    Attribute column = ShuffleAggregate.newColumn("checksum", DataTypes.LongType);
    AggregateExpression sum = new Sum((Expression) column).toAggregateExpression();
    return new Aggregation(
        plus(columns, column),
        keys,
        plus(aggregates, sum),
        plus(results, sum.resultAttribute()),
        deterministic);
  }

  private static <T> List<T> plus(List<T> list, T last) {
    return Stream.concat(list.stream(), Stream.of(last)).toList();
  }

  /** The result as Spark's own plan computes it. */
  RDD<InternalRow> shuffled(RDD<InternalRow> rows, int partitions) {
    return ShuffleAggregate.of(keys, aggregates, results, columns, rows, partitions);
  }

  static boolean isVector(AggregateExpression aggregate) {
    return VectorCall.of(aggregate.aggregateFunction()).isPresent();
  }

  /** Compiles expressions, which may be {@code NamedExpression}s, over these columns. */
  static UnsafeProjection projection(List<?> expressions, List<? extends Attribute> over) {
    if (expressions.isEmpty()) {
      // Every task makes these, and generating code is slow even for no expressions.
      return InterpretedUnsafeProjection.createProjection(Scala.seq(List.of()));
    }
    return UnsafeProjection.create(
        Scala.seq(expressions.stream().map(Expression.class::cast).toList()),
        Scala.seq(List.<Attribute>copyOf(over)));
  }
}
