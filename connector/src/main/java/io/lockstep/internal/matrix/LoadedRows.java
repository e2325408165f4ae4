package io.lockstep.internal.matrix;

import io.lockstep.barrier.internal.data.Account;
import io.lockstep.barrier.internal.data.Load;
import io.lockstep.barrier.internal.data.Receipt;
import io.lockstep.barrier.internal.data.SourceChangedException;
import io.lockstep.barrier.internal.driver.Cluster;
import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.util.CallSite;
import io.lockstep.internal.RowOrder;
import io.lockstep.internal.catalyst.Datasets;
import io.lockstep.internal.catalyst.SourceOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Rows from a DataFrame. They stay where they were read, unless that is badly skewed. */
final class LoadedRows implements Lineage {
  private static final Logger LOG = LoggerFactory.getLogger(LoadedRows.class);

  private final Cluster cluster;
  private final VectorSource source;
  private final String origin = CallSite.find();
  private final RDD<InternalRow> rdd;
  private final SourceOrder sourceOrder;
  private final boolean unordered;
  private final MadeRows rebalanced;
  private @Nullable Load<InternalRow, Shape> load;
  private @Nullable MatrixInfo info;
  private RowOrder order = RowOrder.NONE;
  private List<Shape> lastRead = List.of();

  LoadedRows(Cluster cluster, VectorSource source) {
    this.cluster = cluster;
    this.source = source;
    rdd = Datasets.rowsInPlace(source.selected);
    sourceOrder = SourceOrder.of(source.selected, rdd);
    unordered = !sourceOrder.isRepeatable();
    rebalanced = new MadeRows(cluster);
  }

  VectorSource source() {
    return source;
  }

  @Override
  public String description() {
    return MatrixInfo.describe(source.name, origin);
  }

  @Override
  public Spread place(Layout layout, Settings settings) {
    Optional<Account<Shape>> even = rebalanced.heldBy(layout);
    if (even.isPresent() && info != null) {
      return Spread.of(info, order, even.get(), layout);
    }
    Account<Shape> account = read(layout, settings);
    if (info == null) {
      info = MatrixInfo.of(source, origin, Shape.of(account.summaries(), source));
      order = RowOrder.loaded(description(), sourceOrder);
    } else if (!lastRead.equals(account.summaries())) {
      acceptOtherOrder(account.summaries());
    }
    lastRead = account.summaries();

    Spread loaded = Spread.of(info, order, account, layout);
    if (!loaded.isSkewed()) {
      return loaded;
    }
    try {
      return rebalance(loaded, layout, settings);
    } finally {
      // Whether it succeeded or not, the stage has used the loaded segments up.
      discard();
    }
  }

  @Override
  public void free() {
    rebalanced.free();
    if (load != null) {
      load.free();
      load = null;
    }
  }

  /** Reads the partitions that these ranks lack, or all if rows have moved from one to another. */
  private Account<Shape> read(Layout layout, Settings settings) {
    if (load != null) {
      try {
        return load.account(layout, settings);
      } catch (SourceChangedException e) {
        if (!unordered) {
          throw e;
        }
        checkNothingNeedsTheOrder();
        discard();
      }
    }
    var reader = new SegmentReader(source.name, origin, source.reader);
    load =
        new Load<>(
            cluster,
            description(),
            rdd,
            new PartLoader(
                reader,
                source.firstLabel(),
                source.labels.size(),
                source.id,
                source.skipsNulls,
                unordered));
    return load.account(layout, settings);
  }

  private void acceptOtherOrder(List<Shape> parts) {
    if (!unordered || !Shape.of(parts, source).equals(Shape.of(lastRead, source))) {
      throw new LockstepException(
          "Cannot rebuild %s after the loss of a rank: its source now has other rows. Load it again, from a source that reads the same each time, such as a file or a checkpoint."
              .formatted(description()));
    }
    checkNothingNeedsTheOrder();
    order = order.reloaded();
    LOG.warn(
        "After the loss of a rank, {} has its rows in another order. Their ids and labels still hold, but not their indices.",
        description());
  }

  private void checkNothingNeedsTheOrder() {
    order
        .openDependent()
        .ifPresent(
            dependent -> {
              throw new LockstepException(
                  "Cannot rebuild %s after the loss of a rank: its source now has other rows in their places, and %s depends on their order. Close that and try again, or load from a source whose order is fixed, such as a file or a checkpoint."
                      .formatted(description(), dependent));
            });
  }

  private void discard() {
    Objects.requireNonNull(load).freeLater();
    load = null;
  }

  private Spread rebalance(Spread loaded, Layout layout, Settings settings) {
    MatrixInfo matrix = loaded.info();
    List<Receipt<Shape>> shares = new ArrayList<>();
    for (int rank = 0; rank < layout.size(); rank++) {
      long rows = Rebalance.share(matrix.rows(), layout.size(), rank);
      shares.add(new Receipt<>(layout.tokens().get(rank), 0, new Shape(rows, matrix.width(), 0)));
    }
    Account<Shape> account =
        rebalanced.make(
            "rebalance",
            matrix,
            layout,
            settings,
            shares,
            (rank, comm, keep) -> keep.accept(Rebalance.run(loaded.open(rank, comm)), comm.rank()));
    return Spread.of(matrix, order, account, layout);
  }
}
