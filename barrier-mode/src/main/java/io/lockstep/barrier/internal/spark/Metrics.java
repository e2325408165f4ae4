package io.lockstep.barrier.internal.spark;

import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import java.util.function.LongSupplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.metrics.source.Source;

/**
 * Figures under the name {@code lockstep} in Spark's metrics system, and so in all of its sinks.
 */
public record Metrics(String sourceName, MetricRegistry metricRegistry) implements Source {
  public Metrics(String side) {
    this("lockstep." + side, new MetricRegistry());
  }

  public Metrics gauge(String name, LongSupplier value) {
    metricRegistry.register(name, (Gauge<Long>) value::getAsLong);
    return this;
  }

  /** Call once all figures are there. They last as long as the environment. */
  public void publish(SparkEnv env) {
    env.metricsSystem().registerSource(this);
  }
}
