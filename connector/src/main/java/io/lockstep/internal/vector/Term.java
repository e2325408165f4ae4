package io.lockstep.internal.vector;

import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.core.Communicator;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.core.internal.vector.Formula;
import io.lockstep.core.internal.vector.Program;
import io.lockstep.core.internal.vector.Site;
import java.io.Serializable;
import java.util.List;

/** An expression whose operands are all on the ranks, in the form that travels there. */
record Term(Program program, List<Address> inputs) implements Serializable {
  static Term of(Expr<Input> expr) {
    return new Term(
        expr.program(), expr.sources().stream().map(input -> input.stored().address()).toList());
  }

  Formula open(Rank rank, Communicator comm, String name) {
    return new Formula(
        new Site(comm, rank.memory(), rank.cores(), name),
        program,
        inputs.stream().map(input -> input.find(rank).block).toList());
  }
}
