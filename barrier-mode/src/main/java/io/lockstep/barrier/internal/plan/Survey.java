package io.lockstep.barrier.internal.plan;

import io.lockstep.core.internal.cuda.GpuInfo;
import java.io.Serializable;
import java.net.InetSocketAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What an executor reports before the ranks connect.
 *
 * @param endpoint where it listens; null if it is the only executor
 * @param gpus the devices that it can see, if it was asked to look
 * @param ncclProblem why it cannot run NCCL; null if it can
 * @param spoilt whether it has a GPU that only a new process could use again
 */
public record Survey(
    ExecutorInfo executor,
    @Nullable InetSocketAddress endpoint,
    List<GpuInfo> gpus,
    @Nullable String ncclProblem,
    boolean spoilt)
    implements Serializable {}
