package io.lockstep.internal.vector;

import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.core.Communicator;
import io.lockstep.core.internal.vector.Formula;
import io.lockstep.core.internal.vector.Site;
import java.io.Serializable;
import java.util.List;

/** What a job finds on a rank: one formula for each expression that it was given. */
record Work(Rank rank, Site site, List<Formula> formulas) {
  /** What every rank does, in a stage of its own or inside a user's function. */
  interface Job<T> extends Serializable {
    T run(Work work);
  }

  Work(Rank rank, Communicator comm, String name, List<Term> terms) {
    this(
        rank,
        new Site(comm, rank.memory(), rank.cores(), name),
        terms.stream().map(term -> term.open(rank, comm, name)).toList());
  }

  Formula first() {
    return formulas.get(0);
  }
}
