package io.lockstep.core.internal.vector;

import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.List;

/** Reductions, prefix sums and filters over all ranks. Every method is a collective. */
public final class Algorithms {
  private Algorithms() {}

  /** Each formula's fold, in one collective. All ranks merge in rank order, to the same bits. */
  public static List<long[]> reduce(List<Formula> formulas, List<Fold> folds) {
    LongBuffer mine = LongBuffer.allocate(folds.stream().mapToInt(Fold::words).sum());
    for (int i = 0; i < folds.size(); i++) mine.put(formulas.get(i).foldShare(folds.get(i)));
    long[] all = formulas.get(0).site().comm().allGather(mine.array());
    List<long[]> totals = new ArrayList<>();
    int offset = 0;
    for (Fold fold : folds) {
      long[] total = fold.empty();
      for (int at = offset; at < all.length; at += mine.capacity()) fold.merge(total, all, at);
      totals.add(total);
      offset += fold.words();
    }
    return totals;
  }

  /** The running sums of doubles or longs, in the block layout. */
  public static Block prefixSums(Formula formula) {
    Site site = formula.site();
    DataType type = formula.program().type();
    Placement placement = formula.placement();
    return site.make(
        site.blocks(formula.distribution().length()),
        type,
        placement,
        result -> {
          formula.storeIn(result);
          Fold sum = Fold.sumOf(type);
          long[] totals = site.comm().allGather(of(site, result).foldShare(sum));
          long[] carry = sum.empty();
          for (int rank = 0; rank < site.rank(); rank++) sum.merge(carry, totals, rank);
          site.kernels(placement).scan(result.region(), carry[0]);
        });
  }

  /** The values whose {@code INT32} mask is 1 rather than 0, in order and in the block layout. */
  public static Block filter(Formula values, Formula mask) {
    Site site = values.site();
    Placement placement = values.placement();
    Distribution ordered = site.blocks(values.distribution().length());
    Block kept;
    try (Block all = values.open(ordered, placement);
        Block keep = mask.open(ordered, placement)) {
      Program count = Expr.input("mask", DataType.INT32).wide().program();
      long[] counts =
          site.comm().allGather(new Formula(site, count, List.of(keep)).foldShare(Fold.LONG_SUM));
      kept =
          site.make(
              Distribution.inRankOrder(counts),
              all.values().type(),
              placement,
              result ->
                  site.kernels(placement).compact(all.region(), keep.region(), result.region()));
    }
    try (kept) {
      return of(site, kept).compute(site.blocks(kept.distribution().length()), placement);
    }
  }

  /** The formula that is just this block. */
  public static Formula of(Site site, Block block) {
    return new Formula(site, Expr.input("values", block.values().type()).program(), List.of(block));
  }
}
