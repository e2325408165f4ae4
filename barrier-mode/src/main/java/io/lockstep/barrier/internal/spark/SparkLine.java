package io.lockstep.barrier.internal.spark;

import io.lockstep.core.LockstepException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.ResourceBundle;

/**
 * Refuses a Spark that this jar was not built for. Every entry point calls it first, because the
 * failure would otherwise be a {@code NoSuchMethodError} somewhere in a task.
 */
public final class SparkLine {
  /** One for each of the build's profiles. */
  private static final List<String> SUFFIXES =
      List.of("spark-3.5_2.12", "spark-4.1_2.13", "spark-4.3_2.13");

  private SparkLine() {}

  public static void check() {
    check(
        org.apache.spark.package$.MODULE$.SPARK_VERSION(),
        scala.util.Properties.versionNumberString());
  }

  static void check(String spark, String scala) {
    ResourceBundle build = build();
    String needed = "spark-%s_%s".formatted(line(spark), line(scala));
    if (!needed.equals(build.getString("suffix"))) {
      throw new LockstepException(
          "This jar is lockstep-%s, but it runs on Spark %s with Scala %s. %s"
              .formatted(
                  build.getString("suffix"),
                  spark,
                  scala,
                  SUFFIXES.contains(needed)
                      ? "Take io.lockstep:lockstep-%s:%s instead."
                          .formatted(needed, build.getString("version"))
                      : "There is no jar for that. Use a Spark that has one: %s."
                          .formatted(String.join(", ", SUFFIXES))));
    }
  }

  /** What a bug report should say of this JVM, by name. */
  public static Map<String, String> versions() {
    Map<String, String> versions = new LinkedHashMap<>();
    versions.put("lockstep", build().getString("version"));
    versions.put("spark", org.apache.spark.package$.MODULE$.SPARK_VERSION());
    versions.put("scala", scala.util.Properties.versionNumberString());
    versions.put("java", Runtime.version().toString());
    versions.put("system", System.getProperty("os.name") + " " + System.getProperty("os.version"));
    return versions;
  }

  private static ResourceBundle build() {
    return ResourceBundle.getBundle("io.lockstep.barrier.internal.spark.build");
  }

  private static String line(String version) {
    return version.replaceFirst("^(\\d+\\.\\d+).*", "$1");
  }
}
