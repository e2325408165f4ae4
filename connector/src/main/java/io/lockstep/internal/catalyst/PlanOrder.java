package io.lockstep.internal.catalyst;

import io.lockstep.barrier.internal.spark.Scala;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.execution.ExternalRDD;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.columnar.CachedRDDBuilder;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.execution.datasources.v2.FileScan;
import org.apache.spark.sql.internal.SessionState;
import scala.Option;

/**
 * Tells from an optimized plan whether every execution gives its rows in one order, whichever
 * columns it reads. A node that is not known to keep the order is taken to lose it.
 *
 * @param shuffled whether rows cross a shuffle between executors, as those of a limit may
 * @param checkTies whether to run a job that looks for ties in a sort, or else to assume some
 */
record PlanOrder(SparkSession spark, boolean shuffled, boolean checkTies) {
  // By name, since not every Spark line has every class.
  private static final Set<String> ORDERED_LEAVES =
      Set.of("Range", "LocalRelation", "OneRowRelation", "EmptyRelation", "HiveTableRelation");
  private static final Set<String> ROW_BY_ROW =
      Set.of(
          "Project",
          "Filter",
          "TypedFilter",
          "Generate",
          "Expand",
          "Sample",
          "LocalLimit",
          "CollectMetrics",
          "SerializeFromObject",
          "DeserializeToObject",
          "MapElements",
          "MapPartitions",
          "AppendColumns",
          "BatchEvalPython",
          "ArrowEvalPython",
          "MapInPandas",
          "MapInArrow",
          "PythonMapInArrow");
  private static final Set<String> LIMITS = Set.of("GlobalLimit", "Offset");

  boolean isFixed(LogicalPlan plan) {
    // The last projection's values may be random, since they pick no rows.
    return hasFixedOrder(plan instanceof Project project ? project.child() : plan);
  }

  /** The cache whose rows the plan goes through one by one, if that is all that it does. */
  static Optional<CachedRDDBuilder> cacheBehind(LogicalPlan plan) {
    LogicalPlan node = plan instanceof Project project ? project.child() : plan;
    while (isRowByRow(node)) node = node.children().head();
    return node instanceof InMemoryRelation cached
        ? Optional.of(cached.cacheBuilder())
        : Optional.empty();
  }

  private boolean hasFixedOrder(LogicalPlan plan) {
    if (plan instanceof Sort sort) {
      return (sort.global() ? hasFixedRows(sort.child()) : hasFixedOrder(sort.child()))
          && !mayHaveTies(sort);
    } else if (plan.children().isEmpty()) {
      return isOrderedLeaf(plan);
    }
    boolean keepsOrder =
        isRowByRow(plan)
            || plan.nodeName().equals("Union")
            || (plan instanceof Repartition coalesce && !coalesce.shuffle())
            || (LIMITS.contains(plan.nodeName())
                && (!shuffled || endsInSort(plan.children().head())));
    return keepsOrder && Scala.list(plan.children()).stream().allMatch(this::hasFixedOrder);
  }

  /** Whether the rows are always the same, in some order. */
  private boolean hasFixedRows(LogicalPlan plan) {
    boolean dependsOnOrder =
        LIMITS.contains(plan.nodeName())
            || plan.nodeName().equals("Sample")
            || !Scala.list(plan.expressions()).stream().allMatch(Expression::deterministic);
    return dependsOnOrder
        ? hasFixedOrder(plan)
        : Scala.list(plan.children()).stream().allMatch(this::hasFixedRows);
  }

  private boolean isOrderedLeaf(LogicalPlan leaf) {
    if (leaf instanceof InMemoryRelation cached) {
      return origin(cached.cachedPlan()).filter(this::isFixed).isPresent();
    } else if (leaf instanceof LogicalRDD rows) {
      return RddOrder.isFixed(rows.rdd(), checkTies);
    } else if (leaf instanceof ExternalRDD<?> objects) {
      return RddOrder.isFixed(objects.rdd(), checkTies);
    }
    return ORDERED_LEAVES.contains(leaf.nodeName())
        || (leaf instanceof LogicalRelation table && table.relation() instanceof HadoopFsRelation)
        || (leaf instanceof DataSourceV2ScanRelation source && source.scan() instanceof FileScan);
  }

  private boolean mayHaveTies(Sort sort) {
    List<Expression> keys = Scala.list(sort.order()).stream().map(SortOrder::child).toList();
    if (Scala.list(sort.output()).stream()
        .allMatch(column -> keys.stream().anyMatch(column::semanticEquals))) {
      return false; // Rows that tie are equal.
    } else if (!checkTies) {
      return true;
    }
    List<NamedExpression> named = new ArrayList<>();
    for (Expression key : keys) {
      named.add(
          new Alias(
              key,
              "key" + named.size(),
              NamedExpression$.MODULE$.newExprId(),
              Scala.seq(List.of()),
              Option.empty(),
              Scala.seq(List.of())));
    }
    var onlyKeys = new Project(Scala.seq(named), sort.child());
    SessionState state = spark.sessionState();
    Dataset<Row> rows =
        Datasets.fromRows(
            spark,
            state.executePlan(onlyKeys, state.executePlan$default$2()).toRdd(),
            onlyKeys.schema());
    return !rows.groupBy(Arrays.stream(rows.columns()).map(rows::col).toArray(Column[]::new))
        .count()
        .where("count > 1")
        .isEmpty();
  }

  private static boolean endsInSort(LogicalPlan plan) {
    return plan instanceof Sort sort
        ? sort.global()
        : (plan instanceof Project || plan.nodeName().equals("LocalLimit"))
            && endsInSort(plan.children().head());
  }

  /** Spark's own random functions are seeded, and so repeat themselves. A user's need not. */
  private static boolean isRowByRow(LogicalPlan plan) {
    return ROW_BY_ROW.contains(plan.nodeName())
        && Scala.list(plan.expressions()).stream()
            .noneMatch(
                each ->
                    each.exists(
                        part -> part instanceof UserDefinedExpression && !part.deterministic()));
  }

  /** The plan that was cached. Before Spark 4 only the physical plan's links lead to it. */
  private static Optional<LogicalPlan> origin(SparkPlan plan) {
    if (plan instanceof AdaptiveSparkPlanExec adaptive) {
      return origin(adaptive.inputPlan());
    } else if (plan.logicalLink().isDefined()) {
      return Optional.of(plan.logicalLink().get());
    }
    return plan.children().size() == 1 ? origin(plan.children().head()) : Optional.empty();
  }
}
