package io.lockstep.internal.vector;

import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.core.Communicator;
import io.lockstep.core.internal.memory.Allocation;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Formula;
import io.lockstep.core.internal.vector.VectorContext;
import io.lockstep.internal.resident.Lease;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;

/** What a job finds on a rank: one formula for each expression that it was given. */
record Work(Rank rank, VectorContext context, List<Formula> formulas) {
  /** What every rank does, in a stage of its own or inside a user's function. */
  interface Job<T> extends Serializable {
    T run(Work work);
  }

  static VectorContext context(Rank rank, Communicator comm, String name) {
    return new VectorContext(
        comm, rank.memory(), placement -> rank.kernels(placement).vectors(), name);
  }

  /** Runs the job with the terms' blocks on lease. */
  static <T> T run(Rank rank, Communicator comm, String name, List<Term> terms, Job<T> job) {
    VectorContext context = context(rank, comm, name);
    List<Formula> formulas = new ArrayList<>();
    List<Allocation> read = new ArrayList<>();
    for (Term term : terms) {
      List<Block> blocks =
          term.inputs().stream().map(input -> VectorPiece.block(input.find(rank))).toList();
      formulas.add(new Formula(context, term.program(), blocks));
      blocks.forEach(block -> read.add(block.values().allocation()));
    }
    try (var unused = Lease.of(read)) {
      return job.run(new Work(rank, context, formulas));
    }
  }

  Formula first() {
    return formulas.get(0);
  }
}
