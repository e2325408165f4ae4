package io.lockstep.barrier.internal.plan;

import java.io.Serializable;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * What an executor reports before the ranks connect.
 *
 * @param endpoint where it listens; null if it is the only executor
 * @param stack what it has for GPUs, if it was asked to look
 * @param spoilt whether it has a GPU that only a new process could use again
 */
public record Survey(
    ExecutorInfo executor, @Nullable InetSocketAddress endpoint, GpuStack stack, boolean spoilt)
    implements Serializable {}
