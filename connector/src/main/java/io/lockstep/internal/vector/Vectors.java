package io.lockstep.internal.vector;

import io.lockstep.DistributedVector;
import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.barrier.internal.executor.RankJob;
import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.core.Communicator;
import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Distribution;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.core.internal.vector.Formula;
import io.lockstep.core.internal.vector.Site;
import io.lockstep.internal.RowOrder;
import io.lockstep.internal.Session;
import io.lockstep.internal.run.RankScope;
import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Makes vectors from blocks, and blocks from vectors, for matrices and other parts of Lockstep. */
public final class Vectors {
  /** Makes every rank's block. It is called again to rebuild them. */
  public interface Maker {
    /** The operands are on these ranks, even if they have been closed since the first call. */
    RankJob<Block> prepare(Layout layout, List<Operand> operands);

    /** Called when the blocks have been made, for their order. */
    RowOrder order();

    /** Learns that another vector's lineage keeps this maker. */
    default void retain() {}

    /** Frees what {@link #prepare} needed, once the blocks are made or have failed. */
    default void finish() {}
  }

  /** A vector as a stage's job can carry it. */
  public static final class Operand implements Serializable {
    private static final long serialVersionUID = 1L;

    private final Term term;

    /** Whether the job that carries it keeps its blocks from being freed. */
    private final boolean kept;

    private Operand(Term term, boolean kept) {
      this.term = term;
      this.kept = kept;
    }

    /** A collective: this rank's block in that layout and place. The caller closes it. */
    public Block open(
        Rank rank, Communicator comm, Distribution distribution, Placement placement) {
      Formula formula = term.open(rank, comm, "an aligned vector");
      try (var unused = Reading.of(formula.inputs())) {
        return kept
            ? formula.open(distribution, placement)
            : formula.compute(distribution, placement);
      }
    }
  }

  private Vectors() {}

  public static RowOrder order(DistributedVector vector) {
    return Input.order(List.of(LazyVector.exprOf(vector)));
  }

  public static Site site(Rank rank, Communicator comm) {
    return new Site(comm, rank.memory(), rank.cores(), "a vector");
  }

  /**
   * Makes a vector now, in one stage.
   *
   * @param operands the vectors that the maker reads, so that a rebuild can refuse changed ones
   */
  public static DistributedVector make(
      Session session, String what, DataType type, Maker maker, DistributedVector... operands) {
    return LazyVector.withMapsStored(
        List.of(operands), claimed -> make(session, what, type, maker, claimed));
  }

  private static DistributedVector make(
      Session session, String what, DataType type, Maker maker, List<Expr<Input>> claimed) {
    List<Expr<Input>> exprs = Input.unclaimed(claimed);
    var recipe =
        new Recipe() {
          @Override
          public List<Expr<Input>> operands() {
            return exprs;
          }

          @Override
          public Work.Job<Block> prepare(@Nullable Layout layout) {
            List<Operand> restored =
                Engine.terms(exprs, layout).stream().map(term -> new Operand(term, true)).toList();
            return asJob(maker.prepare(Objects.requireNonNull(layout), restored));
          }

          @Override
          public RowOrder order() {
            return maker.order();
          }

          @Override
          public void retain() {
            maker.retain();
          }

          @Override
          public void finish() {
            maker.finish();
          }
        };
    exprs.forEach(expr -> checkSession(session, expr));
    return Engine.make(session, what, type, recipe, claimed);
  }

  /** Inside a rank's function: the vector that takes over this rank's block. */
  public static DistributedVector adopt(String what, Block block, RowOrder order) {
    Stored stored = Stored.of(null, what, block.values().type(), null);
    stored.settle(block);
    stored.built(order);
    return new LazyVector(stored);
  }

  /** On the driver, while preparing a stage: restores the vector on these ranks. */
  public static Operand operand(Session session, DistributedVector vector, Layout layout) {
    Expr<Input> expr = LazyVector.exprOf(vector);
    checkSession(session, expr);
    return operand(expr, layout);
  }

  /** Inside a rank's function: as {@link Operand#open}. */
  public static Block open(
      DistributedVector vector, Distribution distribution, Placement placement) {
    RankScope scope = RankScope.current();
    return operand(LazyVector.exprOf(vector), null)
        .open(scope.rank(), scope.comm(), distribution, placement);
  }

  private static Operand operand(Expr<Input> expr, @Nullable Layout layout) {
    List<Stored> pinned = Engine.pin(List.of(expr));
    try {
      return new Operand(Engine.terms(List.of(expr), layout).get(0), layout == null);
    } finally {
      pinned.forEach(Stored::unpin);
    }
  }

  private static void checkSession(Session session, Expr<Input> expr) {
    session.checkSame(expr.sources().get(0).stored().session());
  }

  private static Work.Job<Block> asJob(RankJob<Block> job) {
    return work -> {
      try {
        return job.run(work.rank(), work.site().comm());
      } catch (Exception e) {
        throw e instanceof RuntimeException unchecked ? unchecked : new IllegalStateException(e);
      }
    };
  }
}
