package io.lockstep.internal.vector;

import io.lockstep.barrier.internal.data.Account;
import io.lockstep.barrier.internal.data.Load;
import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.Placement;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.util.CallSite;
import io.lockstep.core.internal.vector.Algorithms;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Distribution;
import io.lockstep.core.internal.vector.Scatter;
import io.lockstep.core.internal.vector.Site;
import io.lockstep.internal.RowOrder;
import io.lockstep.internal.Session;
import io.lockstep.internal.catalyst.SourceOrder;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.rdd.RDD;
import org.jspecify.annotations.Nullable;

/** The recipe of a vector from an RDD: load its partitions, then join each rank's into a block. */
final class Loading<T> implements Recipe {
  private final Session session;
  private final String name;
  private final RDD<T> source;
  private final SourceOrder sourceOrder;
  private final PartLoader<T> loader;
  private final String description = "the rows of the vector from " + CallSite.find();
  private @Nullable Load<T, PartLoader.Summary> load;
  private @Nullable List<PartLoader.Summary> firstRead;
  private @Nullable RowOrder order;

  Loading(
      Session session, String what, RDD<T> source, SourceOrder sourceOrder, PartLoader<T> loader) {
    this.session = session;
    this.name = Stored.describe(what);
    this.sourceOrder = sourceOrder;
    this.source = source;
    this.loader = loader;
  }

  @Override
  public Work.Job<Block> prepare(@Nullable Layout ranks) {
    Layout layout = Objects.requireNonNull(ranks);
    // A stage that failed may have used up an earlier load's parts.
    finish();
    load = new Load<>(session.cluster(), description, source, loader);
    Account<PartLoader.Summary> account = load.account(layout, session.settings());
    check(account.summaries());
    if (order == null) {
      order =
          loader.indexColumn() == null
              ? RowOrder.loaded(name, sourceOrder)
              : RowOrder.byIndex(name);
    }
    Distribution loaded =
        Distribution.asLoaded(
            account.summaries().stream().mapToLong(PartLoader.Summary::count).toArray(),
            account.receipts().stream()
                .mapToInt(receipt -> layout.rankOf(receipt.token()))
                .toArray(),
            layout.size());
    DataType type = loader.type();
    String indexColumn = loader.indexColumn();
    return work -> {
      Site site = work.site();
      Collection<PartLoader.Columns> parts =
          account.heldBy(work.rank(), PartLoader.Columns.class).values();
      Placement placement = site.comm().placement();
      if (indexColumn == null) {
        return join(site, loaded, type, placement, parts.stream().map(PartLoader.Columns::values));
      }
      Block ordered;
      try (Block values =
              join(
                  site,
                  loaded,
                  type,
                  Placement.HOST,
                  parts.stream().map(PartLoader.Columns::values));
          Block indices =
              join(
                  site,
                  loaded,
                  DataType.INT64,
                  Placement.HOST,
                  parts.stream().map(PartLoader.Columns::indices))) {
        ordered = Scatter.byIndex(site, indices, values, indexColumn);
      }
      try (ordered) {
        return Algorithms.of(site, ordered).compute(ordered.distribution(), placement);
      }
    };
  }

  @Override
  public RowOrder order() {
    return Objects.requireNonNull(order);
  }

  @Override
  public void finish() {
    if (load != null) {
      load.freeLater();
      load = null;
    }
  }

  private void check(List<PartLoader.Summary> parts) {
    PartLoader.Summary all =
        parts.stream().reduce(PartLoader.Summary.EMPTY, PartLoader.Summary::plus);
    List<PartLoader.Summary> read = loader.indexColumn() == null ? parts : List.of(all);
    if (firstRead != null && !firstRead.equals(read)) {
      throw new LockstepException(
          "Cannot load %s again: its source now has other rows, or the same in another order. Make it anew, by an index column or from a source that reads the same each time, such as a file or a checkpoint."
              .formatted(description));
    }
    firstRead = read;
    if (all.leastIndex() < 0 || all.greatestIndex() >= all.count()) {
      throw new LockstepException(
          "Column '%s' has the index %d, so one from 0 to %d is missing. The %d rows need each of those once."
              .formatted(
                  loader.indexColumn(),
                  all.leastIndex() < 0 ? all.leastIndex() : all.greatestIndex(),
                  all.count() - 1,
                  all.count()));
    }
  }

  private static Block join(
      Site site, Distribution loaded, DataType type, Placement placement, Stream<Pieces> parts) {
    return site.make(
        loaded,
        type,
        placement,
        block -> {
          Region rest = block.region();
          for (Pieces part : parts.toList()) rest = part.moveTo(rest);
        });
  }
}
