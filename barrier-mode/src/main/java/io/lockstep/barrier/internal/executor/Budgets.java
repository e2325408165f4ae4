package io.lockstep.barrier.internal.executor;

import com.sun.management.OperatingSystemMXBean;
import io.lockstep.barrier.internal.settings.Settings;
import java.lang.management.ManagementFactory;
import org.apache.spark.SparkConf;

/** How much memory Lockstep may take. */
final class Budgets {
  static final String HOST_CURE =
      "Close what you no longer need, add executors, or raise %s (on YARN and Kubernetes, spark.executor.memoryOverhead too)."
          .formatted(Settings.HOST_MEMORY.key());
  static final String GPU_CURE =
      "Close what you no longer need, add GPUs, or raise %s.".formatted(Settings.GPU_MEMORY.key());

  private Budgets() {}

  /** A container is killed past its overhead, and the JVM and Netty need the other half of that. */
  static long defaultForHost(SparkConf conf) {
    String master = conf.get("spark.master", "");
    if (!master.equals("yarn") && !master.startsWith("k8s")) {
      return ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize()
          / 2;
    }
    long usual =
        Math.max(
            mebibytes(conf, "spark.executor.minMemoryOverhead", 384),
            (long)
                (mebibytes(conf, "spark.executor.memory", 1024)
                    * conf.getDouble("spark.executor.memoryOverheadFactor", 0.1)));
    return (mebibytes(conf, "spark.executor.memoryOverhead", usual) << 20) / 2;
  }

  private static long mebibytes(SparkConf conf, String key, long fallback) {
    return conf.getSizeAsMb(key, Long.toString(fallback));
  }
}
