package io.lockstep.internal.resident;

import java.util.List;

/**
 * How to make a {@link Resident}'s pieces, the first time and after a loss. One thread uses it at a
 * time.
 */
public abstract sealed class Recipe permits Computation, Loading {
  List<Operand> operands() {
    return List.of();
  }

  /** What it keeps of the user's arrays. */
  List<LineageArray<?>> arrays() {
    return List.of();
  }

  abstract Mover mover();

  /**
   * Makes the pieces and settles them in the target, whose operands are pinned. Returns their
   * order.
   */
  abstract RowOrder build(Resident target);
}
