package io.lockstep.internal.matrix;

import io.lockstep.barrier.internal.data.Account;
import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.core.Communicator;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.vector.Distribution;
import io.lockstep.internal.RowOrder;
import java.io.Serializable;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Where a matrix's rows are under one communicator: parts in row order, each on one rank. */
record Spread(MatrixInfo info, RowOrder order, Account<Shape> account, Distribution distribution)
    implements Serializable {
  /**
   * Up to this multiple of an even share, moving rows would cost more than it is likely to save.
   */
  private static final double MOST_SKEW = 1.5;

  static Spread of(MatrixInfo info, RowOrder order, Account<Shape> account, Layout layout) {
    long[] counts = account.summaries().stream().mapToLong(Shape::rows).toArray();
    int[] ranks =
        account.receipts().stream().mapToInt(receipt -> layout.rankOf(receipt.token())).toArray();
    return new Spread(info, order, account, Distribution.asLoaded(counts, ranks, layout.size()));
  }

  /**
   * The rows' order, which must be the one, if any, in which that result was first made from them.
   */
  RowOrder sameOrderAs(@Nullable RowOrder first, String result) {
    if (first != null && !first.equals(order)) {
      throw new LockstepException(
          "Cannot rebuild %s: it was made from %s, whose rows were lost and came back in another order. Make it again."
              .formatted(result, info.description()));
    }
    return order;
  }

  boolean isSkewed() {
    long[] counts = distribution.counts();
    long even = (info.rows() + counts.length - 1) / counts.length;
    return Arrays.stream(counts).anyMatch(count -> count > MOST_SKEW * (double) even);
  }

  RankMatrix open(Rank rank, Communicator comm) {
    return new RankMatrix(
        info, distribution, Rows.join(account.heldBy(rank, Rows.class).values()), rank, comm);
  }
}
