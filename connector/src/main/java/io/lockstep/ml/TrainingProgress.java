package io.lockstep.ml;

import java.time.Duration;
import org.apache.spark.scheduler.SparkListenerEvent;

/**
 * An iteration that has just ended. A {@code SparkListener} gets it in {@code onOtherEvent} while
 * training runs, and the driver logs it at INFO under this class's name. After the loss of an
 * executor the count starts again.
 *
 * @param uid the estimator's
 * @param iteration from 1; the regressions report their start as 0
 * @param loss the objective, as in the training summary, or the cost of k-means
 * @param elapsed since training began, without the load
 */
public record TrainingProgress(String uid, int iteration, double loss, Duration elapsed)
    implements SparkListenerEvent {

  /** False: it stays out of Spark's event log, which is read where Lockstep is not installed. */
  @Override
  public boolean logEvent() {
    return false;
  }
}
