package io.lockstep.internal.vector;

import io.lockstep.VectorBlock;
import io.lockstep.core.Buffer;
import io.lockstep.core.internal.memory.ManagedBuffer;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Distribution;
import io.lockstep.core.internal.vector.Exchange;
import io.lockstep.core.internal.vector.Span;
import io.lockstep.core.internal.vector.VectorContext;
import java.util.function.IntFunction;

/** A view of a rank's block, inside its function. */
record OpenBlock(VectorContext context, Block block) implements VectorBlock {
  @Override
  public long globalIndex(long localIndex) {
    return block.distribution().globalIndex(context.rank(), localIndex);
  }

  @Override
  public Buffer values() {
    return block.values();
  }

  @Override
  public Halo halo(int width) {
    Limits.checkRange("The halo's width", width, 0, Limits.LOCAL);
    Distribution distribution = block.distribution();
    if (distribution.kind() != Distribution.Kind.BLOCK) {
      throw new IllegalStateException(
          "Blocks have neighbours in the BLOCK layout, and this vector is %s. Call redistribute first."
              .formatted(distribution.kind()));
    }
    long length = distribution.length();
    IntFunction<Long> start = rank -> Distribution.start(length, context.comm().size(), rank);
    return new Halo(
        fetch(rank -> Span.between(Math.max(0, start.apply(rank) - width), start.apply(rank))),
        fetch(
            rank ->
                Span.between(
                    start.apply(rank + 1), Math.min(length, start.apply(rank + 1) + width))));
  }

  private Buffer fetch(IntFunction<Span> wanted) {
    return ManagedBuffer.wrap(Exchange.toArray(context, block, wanted));
  }
}
