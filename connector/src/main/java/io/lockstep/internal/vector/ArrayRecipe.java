package io.lockstep.internal.vector;

import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Distribution;
import io.lockstep.core.internal.vector.Site;
import io.lockstep.internal.LineageArray;
import io.lockstep.internal.RowOrder;
import io.lockstep.internal.Session;
import org.jspecify.annotations.Nullable;

/** The recipe of a vector from a primitive array, of which each rank keeps its block. */
record ArrayRecipe(LineageArray<Object> values, String name, RowOrder order) implements Recipe {
  static ArrayRecipe of(Session session, Object array) {
    String name = Stored.describe("array");
    return new ArrayRecipe(
        new LineageArray<>(session.spark().sparkContext(), array), name, RowOrder.ofArray(name));
  }

  @Override
  public Work.Job<Block> prepare(@Nullable Layout layout) {
    Object array = values.get(name);
    return work -> {
      Site site = work.site();
      Region all = Region.of(array);
      long first = Distribution.start(all.length(), site.comm().size(), site.rank());
      return site.make(
          site.blocks(all.length()),
          all.type(),
          site.comm().placement(),
          block -> all.slice(first, block.values().length()).copyTo(block.region()));
    };
  }

  @Override
  public void retain() {
    values.retain();
  }
}
