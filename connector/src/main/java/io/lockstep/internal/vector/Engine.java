package io.lockstep.internal.vector;

import io.lockstep.barrier.internal.driver.Cluster;
import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.util.Threads;
import io.lockstep.core.internal.vector.Algorithms;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Exchange;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.core.internal.vector.Site;
import io.lockstep.internal.Session;
import io.lockstep.internal.run.RankScope;
import java.lang.ref.Reference;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs jobs on vectors: from the driver as one barrier stage each, and on a rank at once. */
final class Engine {
  private Engine() {}

  /** Runs a job that ends with the same result on every rank, or with rank 0's being the one. */
  static <T> T run(String what, List<Expr<Input>> exprs, Work.Job<T> job) {
    List<Stored> operands = pin(exprs);
    try {
      return runPinned(what, exprs, layout -> job);
    } finally {
      operands.forEach(Stored::unpin);
    }
  }

  /** As {@link #run}, on a thread that has the caller's Spark properties. On a rank it runs now. */
  static <T> CompletableFuture<T> runAsync(String what, List<Expr<Input>> exprs, Work.Job<T> job) {
    if (session(exprs) == null) {
      return CompletableFuture.completedFuture(run(what, exprs, job));
    }
    List<Stored> operands = pin(exprs);
    CompletableFuture<T> result =
        CompletableFuture.supplyAsync(
            () -> {
              try {
                return runPinned(what, exprs, layout -> job);
              } finally {
                operands.forEach(Stored::unpin);
              }
            },
            task -> Threads.named("reduction").newThread(task).start());
    operands.forEach(stored -> stored.addReader(result));
    return result;
  }

  /** Runs a job that the driver prepares for the ranks at hand. */
  static <T> T runPinned(
      String what, List<Expr<Input>> exprs, Function<@Nullable Layout, Work.Job<T>> prepare) {
    return execute(session(exprs), what, exprs, prepare);
  }

  /**
   * Makes a new vector's blocks now.
   *
   * @param claimed the recipe's operands, with their claims
   */
  static LazyVector make(
      @Nullable Session session,
      String what,
      DataType type,
      Recipe recipe,
      List<Expr<Input>> claimed) {
    Stored stored = Stored.of(session, what, type, recipe);
    var vector = new LazyVector(stored);
    List<Stored> operands = claimed.isEmpty() ? List.of() : pin(claimed);
    try {
      build(stored);
      return vector;
    } finally {
      operands.forEach(Stored::unpin);
    }
  }

  /** Follows the vector's recipe, whose operands are pinned. */
  static void build(Stored stored) {
    Recipe recipe = stored.recipe();
    synchronized (recipe) {
      try {
        store(stored, recipe.operands(), recipe.callsUser(), recipe::prepare);
        stored.built(recipe.order());
      } finally {
        recipe.finish();
      }
    }
  }

  /** Moves a vector onto the present ranks, among which are all that hold it. */
  static void spread(Stored stored, Stored.Residence was) {
    Address address = stored.address();
    DataType type = stored.type();
    store(
        stored,
        List.of(),
        false,
        layout -> {
          List<Long> tokens = Objects.requireNonNull(layout).tokens();
          if (!tokens.containsAll(was.tokens())) {
            throw new LockstepException(
                "An executor was lost while %s moved to new ones. Try the operation again."
                    .formatted(stored));
          }
          List<Integer> formerRanks = tokens.stream().map(was.tokens()::indexOf).toList();
          return work -> {
            Site site = work.site();
            try (Block held =
                    formerRanks.get(site.rank()) < 0
                        ? site.allocate(site.blocks(0), type, was.placement())
                        : address.find(work.rank()).block.view();
                var unused = Reading.of(List.of(held))) {
              return Exchange.spread(site, held.values(), was.distribution(), formerRanks);
            }
          };
        });
  }

  /** Checks the expressions' operands, and keeps them until they are unpinned. */
  static List<Stored> pin(List<Expr<Input>> exprs) {
    try {
      check(exprs);
      List<Stored> operands = inputs(exprs).stream().map(Input::stored).toList();
      operands.forEach(Stored::pin);
      return operands;
    } finally {
      Reference.reachabilityFence(exprs);
    }
  }

  /** Refuses operands that are closed, have changed, or belong to different sessions. */
  static void check(List<Expr<Input>> exprs) {
    Session session = session(exprs);
    for (Input input : inputs(exprs)) {
      input.stored().checkOpen();
      input.checkUnchanged();
      Session other = input.stored().sessionIfOnDriver();
      if (session != null && other != null) {
        session.checkSame(other);
      } else if (session != null || other != null) {
        throw new IllegalArgumentException(
            "One operand is the driver's and another is a rank's. Let the function of Lockstep.run capture both in local variables.");
      }
    }
  }

  /** Null inside a rank's function. */
  static @Nullable Session session(List<Expr<Input>> exprs) {
    return exprs.get(0).sources().get(0).stored().sessionIfOnDriver();
  }

  /** The expressions, with their operands restored on these ranks. */
  static List<Term> terms(List<Expr<Input>> exprs, @Nullable Layout layout) {
    inputs(exprs).forEach(input -> Lineage.restore(input.stored(), layout));
    return exprs.stream().map(Term::of).toList();
  }

  private static List<Input> inputs(List<Expr<Input>> exprs) {
    return exprs.stream().flatMap(expr -> expr.sources().stream()).distinct().toList();
  }

  /**
   * @param verify whether to hold the values to the checksum of the first ones
   */
  private static void store(
      Stored stored,
      List<Expr<Input>> operands,
      boolean verify,
      Function<@Nullable Layout, Work.Job<Block>> prepare) {
    String name = stored.toString();
    Session session = stored.sessionIfOnDriver();
    if (session == null) {
      stored.settle(Engine.<Block>execute(null, name, operands, prepare));
      return;
    }
    Cluster cluster = session.cluster();
    var address = new Address.OnShelf(cluster.own(stored.owner(), name), 0, name);
    try {
      Stored.Residence built =
          Engine.<Stored.Residence>execute(
              session,
              name,
              operands,
              layout -> {
                Work.Job<Block> job = prepare.apply(layout);
                List<Long> tokens = Objects.requireNonNull(layout).tokens();
                return work -> {
                  Block block = job.run(work);
                  work.rank().shelf().put(address.key(), new Address.Held(block));
                  return new Stored.Residence(
                      address.owner(),
                      tokens,
                      block.distribution(),
                      block.values().placement(),
                      verify ? Algorithms.checksum(work.site(), block) : 0);
                };
              });
      if (verify) {
        stored.checkSameValues(built.checksum());
      }
      stored.settle(built);
    } catch (RuntimeException e) {
      cluster.free(address.owner());
      throw e;
    }
  }

  private static <T> T execute(
      @Nullable Session session,
      String what,
      List<Expr<Input>> exprs,
      Function<@Nullable Layout, Work.Job<T>> prepare) {
    if (session == null) {
      RankScope scope = RankScope.current();
      List<Term> terms = terms(exprs, null);
      return prepare.apply(null).run(new Work(scope.rank(), scope.comm(), what, terms));
    }
    return session
        .cluster()
        .<T>reduce(
            session.settings(),
            what,
            layout -> {
              List<Term> terms = terms(exprs, layout);
              Work.Job<T> job = prepare.apply(layout);
              return (rank, comm) -> {
                var work = new Work(rank, comm, what, terms);
                try (var unused =
                    Reading.of(
                        work.formulas().stream()
                            .flatMap(each -> each.inputs().stream())
                            .toList())) {
                  return job.run(work);
                }
              };
            });
  }
}
