package io.lockstep.internal.catalyst;

import io.lockstep.barrier.internal.spark.Scala;
import java.util.List;
import org.apache.spark.sql.execution.SparkPlan;

/** The base of a physical plan node that is written in Java. */
@SuppressWarnings("MissingOverride") // Each Scala version overrides with one of the two overloads.
public abstract class PlanNode extends SparkPlan implements Fields {
  private static final long serialVersionUID = 1L;

  protected abstract SparkPlan over(List<SparkPlan> children);

  public final SparkPlan withNewChildrenInternal(scala.collection.IndexedSeq<SparkPlan> children) {
    return over(Scala.list(children));
  }

  public final SparkPlan withNewChildrenInternal(
      scala.collection.immutable.IndexedSeq<SparkPlan> children) {
    return over(Scala.list(children));
  }

  @Override
  public final boolean equals(Object other) {
    return hasFieldsOf(other);
  }

  @Override
  public final int hashCode() {
    return fields().hashCode();
  }
}
