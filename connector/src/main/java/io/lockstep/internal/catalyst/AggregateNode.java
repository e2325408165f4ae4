package io.lockstep.internal.catalyst;

import io.lockstep.barrier.internal.spark.Scala;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.TypedImperativeAggregate;

/** The base of an aggregate function that is written in Java, and whose state is a {@code T}. */
@SuppressWarnings("MissingOverride") // Each Scala version overrides with one of the two overloads.
public abstract class AggregateNode<T> extends TypedImperativeAggregate<T>
    implements Fields, Serializable {
  private static final long serialVersionUID = 1L;

  protected abstract Expression over(List<Expression> children);

  public final Expression withNewChildrenInternal(
      scala.collection.IndexedSeq<Expression> children) {
    return over(Scala.list(children));
  }

  public final Expression withNewChildrenInternal(
      scala.collection.immutable.IndexedSeq<Expression> children) {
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
