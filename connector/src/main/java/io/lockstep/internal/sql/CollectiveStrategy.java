package io.lockstep.internal.sql;

import io.lockstep.barrier.internal.plan.ExecutorInfo;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.barrier.internal.spark.ExecutorDirectory;
import io.lockstep.barrier.internal.spark.Scala;
import io.lockstep.internal.Session;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.SessionWindow;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.CollectMetrics;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.collection.immutable.Seq;

/**
 * Plans an aggregation with vector aggregates as a {@link LockstepAggregateExec} where that is safe
 * and pays, and otherwise says why not. It starts no ranks, and has no other side effect.
 */
public final class CollectiveStrategy extends SparkStrategy {
  private static final Logger LOG = LoggerFactory.getLogger(CollectiveStrategy.class);
  private static final Set<Class<?>> SCALARS =
      Set.of(Count.class, Sum.class, Average.class, Min.class, Max.class);

  private final SparkSession spark;

  public CollectiveStrategy(SparkSession spark) {
    this.spark = spark;
  }

  @Override
  public Seq<SparkPlan> apply(LogicalPlan plan) {
    List<AggregateExpression> aggregates = new ArrayList<>();
    if ((plan instanceof Aggregate || plan instanceof Window) && !plan.isStreaming()) {
      Scala.list(plan.expressions()).forEach(expression -> collect(expression, aggregates));
    }
    if (aggregates.stream().noneMatch(Aggregation::isVector)) {
      return Scala.seq(List.of());
    }
    var planner = spark.sessionState().planner();
    SparkStrategy sparks = plan instanceof Window ? planner.Window() : planner.Aggregation();
    Settings settings = new Session(spark).settings();
    Optional<String> obstacle = inQuery(plan, aggregates, settings).or(() -> inCluster(settings));
    if (obstacle.isPresent()) {
      LOG.info("Spark's own plan runs a vector aggregation: {}", obstacle.get());
      return Scala.seq(
          Scala.list(sparks.apply(plan.mapExpressions(each -> remark(each, obstacle.get())))));
    }
    // Spark's plan has the expressions taken apart. It is a final aggregate over a partial one,
    // unless spark.sql.execution.bypassPartialAggregation has left that out.
    var last = (BaseAggregateExec) sparks.apply(plan).head();
    BaseAggregateExec first = last.child() instanceof BaseAggregateExec partial ? partial : last;
    return Scala.seq(
        List.of(
            new LockstepAggregateExec(
                first.groupingExpressions(),
                first.aggregateExpressions(),
                last.resultExpressions(),
                first.child())));
  }

  private static Optional<String> inQuery(
      LogicalPlan plan, List<AggregateExpression> aggregates, Settings settings) {
    if (!settings.get(Settings.SQL_ENABLED)) {
      return Optional.of(Settings.SQL_ENABLED.key() + " is false");
    }
    if (plan instanceof Window) {
      return Optional.of("it is in a window");
    }
    if (Scala.list(((Aggregate) plan).groupingExpressions()).stream()
        .anyMatch(
            key ->
                key instanceof NamedExpression named
                    && named.metadata().contains(SessionWindow.marker()))) {
      return Optional.of("it groups by a session window");
    }
    for (AggregateExpression aggregate : aggregates) {
      if (aggregate.isDistinct()) {
        return Optional.of("the query has a DISTINCT aggregate");
      }
      if (!Aggregation.isVector(aggregate)
          && !SCALARS.contains(aggregate.aggregateFunction().getClass())) {
        return Optional.of("only Spark can run " + aggregate.aggregateFunction().prettyName());
      }
    }
    if (plan.exists(each -> each instanceof CollectMetrics && !each.deterministic())) {
      // After a fallback, the metrics would describe rows other than those in the result.
      return Optional.of("it observes rows that may differ when read again");
    }
    // The sources, because Spark's estimates above them take every array to have one element.
    BigInteger bytes =
        Scala.list(plan.collectLeaves()).stream()
            .map(leaf -> leaf.stats().sizeInBytes().bigInteger())
            .reduce(BigInteger.ZERO, BigInteger::add);
    if (bytes.compareTo(BigInteger.valueOf(settings.get(Settings.SQL_MIN_INPUT))) < 0) {
      return Optional.of(
          "%s bytes of input are below %s".formatted(bytes, Settings.SQL_MIN_INPUT.key()));
    }
    return Optional.empty();
  }

  private Optional<String> inCluster(Settings settings) {
    SparkContext context = spark.sparkContext();
    var directory = new ExecutorDirectory(context);
    if (directory.isDynamic()) {
      return Optional.of("dynamic allocation is on");
    }
    for (ExecutorInfo executor : directory.ready()) {
      int ranks =
          settings.find(Settings.RANKS_PER_EXECUTOR).orElse(Math.max(1, executor.gpus().size()));
      if (ranks > executor.slots()) {
        return Optional.of("%s has too few slots for %d ranks".formatted(executor, ranks));
      }
    }
    return Optional.empty();
  }

  private static void collect(Expression expression, List<AggregateExpression> found) {
    if (expression instanceof AggregateExpression aggregate) {
      found.add(aggregate);
    } else {
      Scala.list(expression.children()).forEach(child -> collect(child, found));
    }
  }

  private static Expression remark(Expression expression, String reason) {
    return expression instanceof VectorAggregate function
        ? function.withRemark(reason)
        : expression.mapChildren(child -> remark(child, reason));
  }
}
