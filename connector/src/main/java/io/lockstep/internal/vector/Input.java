package io.lockstep.internal.vector;

import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.internal.RowOrder;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A stored vector as it was when an expression took it as an operand.
 *
 * @param claim the vector's blocks are kept for as long as this is reachable. Handles and their
 *     expressions have it and recipes do not, so that a lineage keeps no dropped vector's blocks.
 *     It is compared by identity, so that hashing does not walk every path through a lineage
 */
record Input(Stored stored, long version, @Nullable Object claim) implements Serializable {
  /** These expressions as a recipe may keep them. */
  static List<Expr<Input>> unclaimed(List<Expr<Input>> exprs) {
    return exprs.stream().map(expr -> expr.withSources(Input::withoutClaim)).toList();
  }

  /** The order of what is computed element by element from these. */
  static RowOrder order(List<Expr<Input>> exprs) {
    return exprs.stream()
        .flatMap(expr -> expr.sources().stream())
        .map(input -> input.stored().order())
        .reduce(RowOrder.NONE, RowOrder::with);
  }

  void checkUnchanged() {
    if (stored.version() != version) {
      throw new LockstepException(
          ("Cannot compute this result: %s was changed in place after it became an operand. Build the expression again, or"
                  + " call materialize before the change. A result that was lost with an executor must be made again.")
              .formatted(stored));
    }
  }

  private Input withoutClaim() {
    return new Input(stored, version, null);
  }

  private Object writeReplace() {
    return withoutClaim();
  }
}
