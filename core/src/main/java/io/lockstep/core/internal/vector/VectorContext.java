package io.lockstep.core.internal.vector;

import io.lockstep.core.Communicator;
import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.internal.memory.ManagedBuffer;
import io.lockstep.core.internal.memory.RankMemory;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * What a rank has for working on vectors.
 *
 * @param name what the buffers that it allocates are called
 */
public record VectorContext(
    Communicator comm, RankMemory memory, Function<Placement, VectorKernels> kernels, String name) {
  public int rank() {
    return comm.rank();
  }

  public VectorKernels kernels(Placement placement) {
    return kernels.apply(placement);
  }

  public Distribution blocks(long length) {
    return Distribution.of(Distribution.Kind.BLOCK, length, comm.size());
  }

  /** This rank's block, with undefined contents. */
  public Block allocate(Distribution distribution, DataType type, Placement placement) {
    return new Block(distribution, buffer(distribution.count(rank()), type, placement));
  }

  /** A new block as {@code fill} leaves it. */
  public Block make(
      Distribution distribution, DataType type, Placement placement, Consumer<Block> fill) {
    return allocate(distribution, type, placement).filledBy(fill);
  }

  /** A vector in the block layout that is a function of the global index. */
  public Block generate(long length, UnaryOperator<Expr<String>> ofIndex) {
    Program program =
        ofIndex.apply(Expr.index(Distribution.start(length, comm.size(), rank()))).program();
    Placement placement = comm.placement();
    return make(
        blocks(length),
        program.type(),
        placement,
        block -> kernels(placement).evaluate(program, List.of(), block.region()));
  }

  ManagedBuffer buffer(long length, DataType type, Placement placement) {
    return ManagedBuffer.owning(
        memory.pool(placement).allocate(name, "DistributedVector", type, length));
  }
}
