package io.lockstep.internal.sql;

import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.barrier.internal.spark.Scala;
import io.lockstep.core.LockstepException;
import io.lockstep.internal.catalyst.CachedRows;
import io.lockstep.internal.catalyst.CountedOnce;
import io.lockstep.internal.catalyst.PlanNode;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkException;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.catalyst.plans.physical.SinglePartition$;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;

/** The plan node that aggregates by a collective, or by Spark's own plan if the ranks cannot. */
public final class LockstepAggregateExec extends PlanNode {
  private static final long serialVersionUID = 1L;
  private static final Logger LOG = LoggerFactory.getLogger(LockstepAggregateExec.class);

  private final scala.collection.Seq<NamedExpression> keys;
  private final scala.collection.Seq<AggregateExpression> aggregates;
  private final scala.collection.Seq<NamedExpression> results;
  private final SparkPlan child;
  private final transient scala.collection.immutable.Map<String, SQLMetric> metrics;
  private volatile String fallback = "";
  private volatile List<Long> rowsPerRank = List.of();

  public LockstepAggregateExec(
      scala.collection.Seq<NamedExpression> keys,
      scala.collection.Seq<AggregateExpression> aggregates,
      scala.collection.Seq<NamedExpression> results,
      SparkPlan child) {
    this.keys = keys;
    this.aggregates = aggregates;
    this.results = results;
    this.child = child;
    // An executor makes copies of plans too, to compare subqueries, and has no session.
    metrics = Scala.immutableMap(session() == null ? Map.of() : newMetrics(sparkContext()));
  }

  @Override
  public RDD<InternalRow> doExecute() {
    var aggregation =
        new Aggregation(
            Scala.copy(child.output()),
            Scala.copy(keys),
            Scala.copy(aggregates),
            Scala.copy(results),
            child.deterministic());
    Settings settings = new Settings(Scala.map(conf().getAllConfs())).forSql();
    RDD<InternalRow> input = new CountedOnce<>(child.execute());
    // Each task allocates and merges its own groups, so fewer tasks are faster. With keys they
    // would also take more memory, because a longer task meets more groups.
    var inPlace = keys.isEmpty() ? CachedRows.coalesced(child) : CachedRows.of(child);
    try {
      CollectiveRun.Result result =
          CollectiveRun.run(aggregation, input, inPlace.orElse(input), settings);
      List<MergeJob.Report> reports = result.reports();
      rowsPerRank = reports.stream().map(MergeJob.Report::rows).toList();
      post("numInputRows", reports.stream().mapToLong(MergeJob.Report::rows).sum());
      post("numOutputRows", reports.stream().mapToLong(MergeJob.Report::groups).sum());
      post("bytesExchanged", reports.stream().mapToLong(MergeJob.Report::bytesSent).sum());
      post("loadTime", Duration.ofNanos(result.loadNanos()).toMillis());
      post(
          "collectiveTime",
          Duration.ofNanos(reports.stream().mapToLong(MergeJob.Report::nanos).max().orElse(0))
              .toMillis());
      return result.rows();
    } catch (LockstepException e) {
      if (e.getCause() instanceof SparkException ended) {
        // The query's own failure, or its cancellation: it is what Spark's plan would throw.
        return ExceptionUtils.rethrow(ended);
      }
      if (Thread.currentThread().isInterrupted() || sparkContext().isStopped()) {
        throw e;
      }
      fallback =
          String.valueOf(e.getMessage())
              .replace(Settings.SCHEDULING_TIMEOUT.key(), Settings.SQL_SCHEDULING_TIMEOUT.key());
      LOG.warn("Spark's own plan takes over a vector aggregation. {}", fallback);
      post("fallbacks", 1);
      return aggregation.shuffled(input, conf().defaultNumShufflePartitions());
    }
  }

  /** Empty unless the ranks have run it. */
  List<Long> rowsPerRank() {
    return rowsPerRank;
  }

  @Override
  public Seq<Attribute> output() {
    return Scala.seq(Scala.list(results).stream().map(NamedExpression::toAttribute).toList());
  }

  @Override
  public Partitioning outputPartitioning() {
    return keys.isEmpty() ? SinglePartition$.MODULE$ : super.outputPartitioning();
  }

  @Override
  public AttributeSet producedAttributes() {
    Stream<Expression> produced =
        Stream.concat(
            Scala.list(aggregates).stream().map(AggregateExpression::resultAttribute),
            Scala.list(keys).stream().map(NamedExpression::toAttribute));
    return AttributeSet.apply(Scala.seq(produced.toList()));
  }

  @Override
  public scala.collection.immutable.Map<String, SQLMetric> metrics() {
    return metrics;
  }

  @Override
  public Iterator<Object> stringArgs() {
    Stream<Object> shown =
        Stream.of(
            keys.mkString("keys=[", ", ", "]"),
            Scala.list(aggregates).stream()
                .map(each -> each.toString().replaceFirst("^partial_", ""))
                .collect(Collectors.joining(", ", "functions=[", "]")),
            fallback.isEmpty()
                ? ""
                : "fell back to Spark's plan: " + fallback.lines().findFirst().orElseThrow());
    return Scala.asScala(shown.filter(text -> !text.equals("")).iterator());
  }

  @Override
  public Seq<SparkPlan> children() {
    return Scala.seq(List.of(child));
  }

  @Override
  public List<Object> fields() {
    return List.of(keys, aggregates, results, child);
  }

  @Override
  protected SparkPlan over(List<SparkPlan> children) {
    return new LockstepAggregateExec(keys, aggregates, results, children.get(0));
  }

  private void post(String name, long value) {
    SQLMetric metric = metrics.apply(name);
    metric.set(value);
    String execution = sparkContext().getLocalProperty(SQLExecution.EXECUTION_ID_KEY());
    SQLMetrics.postDriverMetricUpdates(sparkContext(), execution, Scala.seq(List.of(metric)));
  }

  private static Map<String, SQLMetric> newMetrics(SparkContext context) {
    return Map.of(
        "numInputRows", SQLMetrics.createMetric(context, "number of input rows"),
        "numOutputRows", SQLMetrics.createMetric(context, "number of groups"),
        "bytesExchanged", SQLMetrics.createSizeMetric(context, "bytes exchanged", -1),
        "loadTime", SQLMetrics.createTimingMetric(context, "load time", -1),
        "collectiveTime", SQLMetrics.createTimingMetric(context, "collective time", -1),
        "fallbacks", SQLMetrics.createMetric(context, "fallbacks to Spark's plan"));
  }
}
