package io.lockstep.internal.tools.bench;

import io.lockstep.barrier.internal.spark.Scala;
import java.io.Serializable;
import org.apache.spark.rdd.RDD;
import scala.collection.Iterator;
import scala.runtime.AbstractFunction1;

/** A barrier stage's function that passes its rows through. */
final class EmptyBarrierStage extends AbstractFunction1<Iterator<Integer>, Iterator<Integer>>
    implements Serializable {
  private static final long serialVersionUID = 1L;

  static RDD<Integer> of(RDD<Integer> input) {
    return input.barrier().mapPartitions(new EmptyBarrierStage(), false, Scala.anyTag());
  }

  @Override
  public Iterator<Integer> apply(Iterator<Integer> rows) {
    return rows;
  }
}
