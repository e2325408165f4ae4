package io.lockstep.core.internal.cuda;

import java.io.Serializable;

/**
 * A GPU that this process can see.
 *
 * @param ordinal CUDA's number for it, which {@code CUDA_VISIBLE_DEVICES} affects
 * @param uuid as {@code nvidia-smi} prints it: {@code GPU-} and five groups of hexadecimal digits
 */
public record GpuInfo(int ordinal, String uuid, String name, long totalBytes)
    implements Serializable {}
