package io.lockstep.core.internal.cuda;

import java.io.Serializable;

/**
 * A GPU that this process can see.
 *
 * @param ordinal CUDA's number for it, which {@code CUDA_VISIBLE_DEVICES} affects
 * @param uuid as {@code nvidia-smi} prints it: {@code GPU-}, or {@code MIG-} for an instance of a
 *     partitioned card, and five groups of hexadecimal digits
 * @param architecture the compute capability, as 90 for 9.0
 */
public record GpuInfo(int ordinal, String uuid, String name, long totalBytes, int architecture)
    implements Serializable {
  /** How the UUID of a MIG instance starts. */
  public static final String MIG = "MIG-";

  public boolean isMig() {
    return uuid.startsWith(MIG);
  }

  /** Whether one of Spark's addresses, an ordinal or a UUID, means this GPU. */
  public boolean answersTo(String address) {
    return address.equals(Integer.toString(ordinal)) || address.equalsIgnoreCase(uuid);
  }
}
