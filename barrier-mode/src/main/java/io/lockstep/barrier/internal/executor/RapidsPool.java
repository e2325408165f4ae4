package io.lockstep.barrier.internal.executor;

import java.io.Serializable;
import java.util.Optional;
import org.apache.spark.SparkConf;

/**
 * The memory pool of the RAPIDS Accelerator, which it takes from each GPU as its executor starts.
 *
 * @param fraction of the GPU's memory, as far as its settings say
 */
public record RapidsPool(double fraction) implements Serializable {
  private static final String PLUGIN = "com.nvidia.spark.SQLPlugin";
  private static final String MEMORY = "spark.rapids.memory.gpu.";

  /** Empty unless the plugin is on, and pools. */
  public static Optional<RapidsPool> of(SparkConf conf) {
    if (!conf.get("spark.plugins", "").contains(PLUGIN)
        || conf.get("spark.rapids.sql.mode", "").equalsIgnoreCase("explainOnly")
        || conf.get(MEMORY + "pool", "").equalsIgnoreCase("NONE")) {
      return Optional.empty();
    }
    return Optional.of(
        new RapidsPool(
            Math.min(
                conf.getDouble(MEMORY + "allocFraction", 1),
                conf.getDouble(MEMORY + "maxAllocFraction", 1))));
  }

  /** Whether it leaves little more than a context, NCCL and cuBLAS take on a small GPU. */
  public boolean takesNearlyAll() {
    return fraction > 0.9;
  }

  public String advice() {
    return ("The RAPIDS Accelerator pools up to %d%% of the GPU's memory, and Lockstep has only the rest."
            + " To leave it more, lower %sallocFraction and %smaxAllocFraction, or set %spool=NONE.")
        .formatted(Math.round(100 * fraction), MEMORY, MEMORY, MEMORY);
  }
}
