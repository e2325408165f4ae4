package io.lockstep.core.internal.compute;

import io.lockstep.core.internal.block.ColumnKernels;
import io.lockstep.core.internal.block.HostColumnKernels;
import io.lockstep.core.internal.block.HostMatrixKernels;
import io.lockstep.core.internal.block.HostRowKernels;
import io.lockstep.core.internal.block.MatrixKernels;
import io.lockstep.core.internal.block.Multiplier;
import io.lockstep.core.internal.block.RowKernels;
import io.lockstep.core.internal.cuda.CudaColumnKernels;
import io.lockstep.core.internal.cuda.CudaMatrixKernels;
import io.lockstep.core.internal.cuda.CudaRowKernels;
import io.lockstep.core.internal.cuda.CudaTrainingKernels;
import io.lockstep.core.internal.cuda.CudaVectorKernels;
import io.lockstep.core.internal.learn.Examples;
import io.lockstep.core.internal.learn.HostTrainingKernels;
import io.lockstep.core.internal.learn.TrainingKernels;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.observe.Tracer;
import io.lockstep.core.internal.util.Cores;
import io.lockstep.core.internal.vector.HostVectorKernels;
import io.lockstep.core.internal.vector.VectorKernels;
import java.util.function.Supplier;

/**
 * Each family of kernels for the data in a pool: on its GPU, or else on these cores. Every call of
 * a kernel gets its span in the trace from here.
 */
public record Kernels(MemoryPool pool, Cores cores, Supplier<Multiplier> multipliers) {
  public boolean onGpu() {
    return pool.device() != null;
  }

  public ColumnKernels columns() {
    return Tracer.kernels(
        ColumnKernels.class, onGpu() ? new CudaColumnKernels(pool) : new HostColumnKernels(cores));
  }

  public MatrixKernels products() {
    return Tracer.kernels(
        MatrixKernels.class,
        onGpu() ? new CudaMatrixKernels(pool) : new HostMatrixKernels(cores, multipliers));
  }

  public RowKernels rows() {
    return Tracer.kernels(
        RowKernels.class,
        onGpu() ? new CudaRowKernels(pool) : new HostRowKernels(cores, multipliers));
  }

  public VectorKernels vectors() {
    return Tracer.kernels(
        VectorKernels.class, onGpu() ? new CudaVectorKernels(pool) : new HostVectorKernels(cores));
  }

  public TrainingKernels training(Examples examples) {
    return Tracer.kernels(
        TrainingKernels.class,
        onGpu()
            ? new CudaTrainingKernels(pool, examples)
            : new HostTrainingKernels(cores, multipliers, examples));
  }
}
