package io.lockstep.internal.catalyst;

import io.lockstep.barrier.internal.spark.Scala;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.AggUtils;
import org.apache.spark.sql.execution.exchange.EnsureRequirements;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Metadata;
import scala.Option;
import scala.collection.immutable.Seq;

/** Spark's own plan for an aggregation: partial results, a shuffle by hash, and final results. */
public final class ShuffleAggregate {
  private ShuffleAggregate() {}

  /** The lazy result, in this many partitions; in one if there are no keys. */
  public static RDD<InternalRow> of(
      List<NamedExpression> keys,
      List<AggregateExpression> aggregates,
      List<NamedExpression> results,
      List<Attribute> columns,
      RDD<InternalRow> rows,
      int partitions) {
    SparkPlan plan =
        AggUtils.planAggregateWithoutDistinct(
                Scala.seq(keys), Scala.seq(aggregates), Scala.seq(results), new Rows(columns, rows))
            .head();
    SQLConf conf = SQLConf.get().clone();
    conf.setConfString(SQLConf.ADAPTIVE_EXECUTION_ENABLED().key(), "false");
    conf.setConfString(SQLConf.SHUFFLE_PARTITIONS().key(), Integer.toString(partitions));
    return SQLConf.withExistingConf(
            conf, () -> new EnsureRequirements(true, Option.empty()).apply(plan))
        .execute();
  }

  /** A column that no plan has yet, and that is never null. */
  public static Attribute newColumn(String name, DataType type) {
    return new AttributeReference(
        name, type, false, Metadata.empty(), NamedExpression.newExprId(), Scala.seq(List.of()));
  }

  /** Rows of unknown partitioning, so that the plan above them always shuffles. */
  private static final class Rows extends PlanNode {
    private static final long serialVersionUID = 1L;

    private final Seq<Attribute> columns;
    private final transient RDD<InternalRow> rows;

    Rows(List<Attribute> columns, RDD<InternalRow> rows) {
      this.columns = Scala.seq(columns);
      this.rows = rows;
    }

    @Override
    public List<Object> fields() {
      return List.of(columns);
    }

    @Override
    public Seq<Attribute> output() {
      return columns;
    }

    @Override
    public Seq<SparkPlan> children() {
      return Scala.seq(List.of());
    }

    @Override
    protected SparkPlan over(List<SparkPlan> children) {
      return this;
    }

    @Override
    public RDD<InternalRow> doExecute() {
      return rows;
    }
  }
}
