package io.lockstep.internal.vector;

import io.lockstep.core.Placement;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Distribution;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.core.internal.vector.Formula;
import java.io.Serializable;
import java.util.List;

/** What is known of a vector without looking at its values. */
record Extent(long length, Distribution.Kind kind, Placement placement) implements Serializable {
  static Extent of(Block block) {
    return new Extent(
        block.distribution().length(), block.distribution().kind(), block.values().placement());
  }

  /** The extent of an expression, by the rules of {@link Formula}. */
  static Extent of(Expr<Input> expr) {
    List<Extent> inputs = expr.sources().stream().map(input -> input.stored().extent()).toList();
    boolean onGpu =
        inputs.stream().anyMatch(input -> input.placement == Placement.GPU)
            && !expr.program().needsHost();
    return new Extent(
        inputs.get(0).length,
        inputs.stream()
            .map(Extent::kind)
            .filter(kind -> kind != Distribution.Kind.REPLICATED)
            .findFirst()
            .orElse(Distribution.Kind.REPLICATED),
        onGpu ? Placement.GPU : Placement.HOST);
  }
}
