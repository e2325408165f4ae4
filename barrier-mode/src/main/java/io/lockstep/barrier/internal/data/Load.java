package io.lockstep.barrier.internal.data;

import io.lockstep.barrier.internal.dispatch.Outcome;
import io.lockstep.barrier.internal.dispatch.Report;
import io.lockstep.barrier.internal.dispatch.RootCause;
import io.lockstep.barrier.internal.driver.Cluster;
import io.lockstep.barrier.internal.executor.NotStartedException;
import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.barrier.internal.spark.SparkJob;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.util.Serialization;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.spark.rdd.RDD;
import org.jspecify.annotations.Nullable;

/** An RDD's partitions on the ranks. The driver keeps the account, and loads again what is lost. */
public final class Load<T, S extends Serializable> {
  private final Cluster cluster;
  private final String description;
  private final RDD<T> source;
  private final Loader<T, S> loader;
  private final long id;
  private final Map<Integer, Receipt<S>> receipts = new TreeMap<>();

  /** Loads nothing yet. The data lives until {@link #free}, or until this object is collected. */
  public Load(Cluster cluster, String description, RDD<T> source, Loader<T, S> loader) {
    this(cluster, description, source, loader, null);
  }

  /** As the other constructor, with another object whose collection frees the data. */
  public Load(
      Cluster cluster,
      String description,
      RDD<T> source,
      Loader<T, S> loader,
      @Nullable Object owner) {
    this.cluster = cluster;
    this.description = description;
    this.source = source;
    this.loader = loader;
    this.id = cluster.own(Objects.requireNonNullElse(owner, this), description);
  }

  /** The owner in its accounts. */
  public long id() {
    return id;
  }

  /** Loads the partitions that none of these ranks holds, and says where all of them are. */
  public synchronized Account<S> account(Layout layout, Settings settings) {
    List<Integer> missing =
        IntStream.range(0, source.getNumPartitions())
            .boxed()
            .filter(
                partition ->
                    !receipts.containsKey(partition)
                        || layout.rankOf(receipts.get(partition).token()) < 0)
            .toList();
    if (!missing.isEmpty()) {
      load(missing, layout, settings);
    }
    return new Account<>(id, List.copyOf(receipts.values()));
  }

  public void free() {
    cluster.free(id);
  }

  public void freeLater() {
    cluster.freeLater(id);
  }

  /** This takes as long as its tasks do, unless it is cancelled or an executor freezes. */
  private void load(List<Integer> partitions, Layout layout, Settings settings) {
    var task = new LoadTask<>(description, cluster.snapshot(settings), layout.tokens(), id, loader);
    boolean misplaced = false;
    try (var job =
        new SparkJob(
            source,
            partitions,
            task,
            Map.of("spark.job.description", "Lockstep: load " + description))) {
      for (int left = partitions.size(); left > 0; ) {
        SparkJob.Event event = job.next(Duration.ofSeconds(1)).orElse(null);
        if (event instanceof SparkJob.Aborted aborted) {
          if (aborted.wasTurnedAway()) {
            throw new NotStartedException(
                "An executor was shutting down while %s loaded.".formatted(description),
                aborted.error());
          }
          throw new LockstepException(
              "Could not load %s: %s".formatted(description, aborted.error().getMessage()),
              aborted.error());
        } else if (event instanceof SparkJob.Result result) {
          Report report = Serialization.fromBytes(result.bytes());
          if (report.outcome() instanceof Outcome.Done done
              && done.value() instanceof Receipt<?> receipt) {
            cluster
                .operationLog()
                .add(
                    settings,
                    layout.describe(layout.rankOf(receipt.token())),
                    report.spans(),
                    report.droppedSpans());
          }
          misplaced |= !accept(partitions.get(result.index()), report.outcome());
          left--;
        } else {
          cluster.checkAnswering(layout, settings, "load " + description);
        }
      }
    }
    if (misplaced) {
      throw new NotStartedException(
          "An executor that holds no rank yet read part of %s.".formatted(description), null);
    }
  }

  private boolean accept(int partition, Outcome outcome) {
    if (outcome instanceof Outcome.Failed failed) {
      throw RootCause.withDriverFrames((LockstepException) failed.error());
    }
    if (!(outcome instanceof Outcome.Done done && done.value() instanceof Receipt<?> any)) {
      return false;
    }
    @SuppressWarnings("unchecked") // This load's own task made it.
    Receipt<S> receipt = (Receipt<S>) any;
    Receipt<S> before = receipts.get(partition);
    if (before != null && !before.summary().equals(receipt.summary())) {
      throw new SourceChangedException(
          ("Cannot rebuild %s after the loss of a rank: partition %d of its source now has other rows. Load it again, from a"
                  + " source that reads the same each time, such as a file or a checkpoint.")
              .formatted(description, partition));
    }
    receipts.put(partition, receipt);
    return true;
  }
}
