package io.lockstep.internal.matrix;

import io.lockstep.barrier.internal.data.Account;
import io.lockstep.barrier.internal.driver.Cluster;
import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.internal.LineageArray;
import io.lockstep.internal.RowOrder;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Another matrix's rows times a local factor, each part on the rank that holds the other's. */
final class ProductRows implements Lineage {
  private final StoredMatrix left;
  private final LineageArray<double[]> factor;
  private final MatrixInfo info;
  private final MadeRows made;
  private @Nullable RowOrder order;

  ProductRows(Cluster cluster, StoredMatrix left, double[] factor, MatrixInfo info) {
    this.left = left;
    this.factor = new LineageArray<>(cluster.context(), factor);
    this.info = info;
    made = new MadeRows(cluster);
  }

  @Override
  public String description() {
    return info.description();
  }

  @Override
  public Spread place(Layout layout, Settings settings) {
    Account<Shape> account =
        made.heldBy(layout)
            .orElseGet(
                () ->
                    left.lend(
                        layout,
                        rows -> {
                          rows.sameOrderAs(order, description());
                          Account<Shape> parts =
                              made.make(
                                  "multiply for",
                                  info,
                                  layout,
                                  settings,
                                  rows.account().receipts(),
                                  maker(rows, factor.get(description()), info));
                          order = rows.order();
                          return parts;
                        }));
    return Spread.of(info, Objects.requireNonNull(order), account, layout);
  }

  @Override
  public void retain() {
    factor.retain();
  }

  @Override
  public void free() {
    made.free();
  }

  private static MadeRows.Maker maker(Spread left, double[] factor, MatrixInfo product) {
    return (rank, comm, keep) -> {
      RankMatrix matrix = left.open(rank, comm);
      left.account()
          .heldBy(rank, Rows.class)
          .forEach((part, rows) -> keep.accept(matrix.times(rows, factor, product), part));
    };
  }
}
