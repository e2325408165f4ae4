package io.lockstep.internal.matrix;

import io.lockstep.barrier.internal.data.Account;
import io.lockstep.barrier.internal.driver.Cluster;
import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.barrier.internal.settings.Settings;

/** Another matrix's rows times a local factor, each part on the rank that holds the other's. */
final class ProductRows implements Lineage {
  private final StoredMatrix left;
  private final double[] factor;
  private final MatrixInfo info;
  private final MadeRows made;

  ProductRows(Cluster cluster, StoredMatrix left, double[] factor, MatrixInfo info) {
    this.left = left;
    this.factor = factor;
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
                        rows ->
                            made.make(
                                "multiply for",
                                info,
                                layout,
                                settings,
                                rows.account().receipts(),
                                maker(rows, factor, info))));
    return Spread.of(info, account, layout);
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
