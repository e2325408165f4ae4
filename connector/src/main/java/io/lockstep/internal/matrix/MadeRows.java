package io.lockstep.internal.matrix;

import io.lockstep.barrier.internal.data.Account;
import io.lockstep.barrier.internal.data.Receipt;
import io.lockstep.barrier.internal.driver.Cluster;
import io.lockstep.barrier.internal.driver.Retry;
import io.lockstep.barrier.internal.executor.NotStartedException;
import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.barrier.internal.executor.Shelf;
import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.Communicator;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import java.util.function.ObjIntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Rows that all ranks made together, in one stage. Their parts cannot be made singly, so the loss
 * of one is the loss of all.
 */
final class MadeRows {
  /** Makes a rank's parts, and passes each to {@code keep} with its number. */
  interface Maker extends Serializable {
    void make(Rank rank, Communicator comm, ObjIntConsumer<Rows> keep);
  }

  private final Cluster cluster;
  private @Nullable Account<Shape> account;

  MadeRows(Cluster cluster) {
    this.cluster = cluster;
  }

  /** Where the parts are, if these ranks hold them all. Otherwise what is left of them is freed. */
  Optional<Account<Shape>> heldBy(Layout layout) {
    if (account != null
        && account.receipts().stream().anyMatch(part -> layout.rankOf(part.token()) < 0)) {
      cluster.freeLater(account.owner());
      account = null;
    }
    return Optional.ofNullable(account);
  }

  /**
   * Runs the stage on exactly these ranks, or throws so that the caller's operation starts again.
   */
  Account<Shape> make(
      String what,
      MatrixInfo info,
      Layout layout,
      Settings settings,
      List<Receipt<Shape>> parts,
      Maker maker) {
    long owner = cluster.own(this, info.description());
    // A stage that did not start is tried again, and must then find the same ranks.
    List<Long> tokens = layout.tokens();
    long[] attempts = parts.stream().mapToLong(Receipt::attempt).toArray();
    try {
      List<Boolean> ran =
          cluster.<Boolean>run(
              settings,
              what + " " + info.description(),
              Retry.IF_NOT_STARTED,
              now ->
                  !now.tokens().equals(tokens)
                      ? (rank, comm) -> false
                      : (rank, comm) -> {
                        maker.make(
                            rank,
                            comm,
                            (rows, part) ->
                                rank.shelf().put(new Shelf.Key(owner, part, attempts[part]), rows));
                        return true;
                      });
      if (!ran.get(0)) {
        throw new NotStartedException("The ranks changed before the stage began.", null);
      }
    } catch (RuntimeException e) {
      cluster.freeLater(owner);
      throw e;
    }
    account = new Account<>(owner, parts);
    return account;
  }

  void free() {
    if (account != null) {
      cluster.free(account.owner());
      account = null;
    }
  }
}
