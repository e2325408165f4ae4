package io.lockstep.internal.vector;

import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.internal.RowOrder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How to make a stored vector's blocks, the first time and after a loss. */
interface Recipe {
  /** The expressions that the job works on. */
  default List<Expr<Input>> operands() {
    return List.of();
  }

  /** The job for these ranks. Inside a rank's function there is no layout. */
  Work.Job<Block> prepare(@Nullable Layout layout);

  /** Called when the blocks have been made, for their order. */
  RowOrder order();

  /**
   * Learns that another vector's lineage keeps this recipe, and so perhaps long after it is closed.
   */
  default void retain() {}

  /** Whether it calls a user's function, which need not give the same values again. */
  default boolean callsUser() {
    return operands().stream().anyMatch(expr -> expr.program().needsHost());
  }

  /** Frees what {@link #prepare} needed. */
  default void finish() {}

  default List<Input> inputs() {
    return operands().stream().flatMap(expr -> expr.sources().stream()).distinct().toList();
  }

  /** A recipe that is the same for any ranks. */
  record Fixed(List<Expr<Input>> operands, Work.Job<Block> job, RowOrder order) implements Recipe {
    /** One whose result has the order of its operands. */
    Fixed(List<Expr<Input>> operands, Work.Job<Block> job) {
      this(operands, job, Input.order(operands));
    }

    @Override
    public Work.Job<Block> prepare(@Nullable Layout layout) {
      return job;
    }
  }
}
