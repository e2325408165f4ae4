package io.lockstep.internal.resident;

import io.lockstep.core.LockstepException;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Resident data as it was when something took it as an operand. It is also what a vector or a
 * matrix has for a handle, on the driver and inside a rank's function.
 *
 * @param claim the pieces are kept for as long as this is reachable. Handles and their expressions
 *     have it and recipes do not, so that a lineage keeps no dropped data on the ranks. It is
 *     compared by identity, so that hashing does not walk every path through a lineage
 */
public record Operand(Resident data, long version, @Nullable Object claim) implements Serializable {
  /** The order of what is computed row by row from these. */
  public static RowOrder order(List<Operand> operands) {
    return operands.stream()
        .map(operand -> operand.data.order())
        .reduce(RowOrder.NONE, RowOrder::with);
  }

  /** The same data, with the changes made in place since. */
  public Operand current() {
    data.checkOpen();
    return new Operand(data, data.version(), claim);
  }

  /** As a recipe may keep it. */
  public Operand unclaimed() {
    return new Operand(data, version, null);
  }

  void checkUnchanged() {
    if (data.version() != version) {
      throw new LockstepException(
          ("Cannot compute this result: %s was changed in place after it became an operand. Build the expression again, or"
                  + " call materialize before the change. A result that was lost with an executor must be made again.")
              .formatted(data));
    }
  }

  private Object writeReplace() {
    return unclaimed();
  }
}
