package io.lockstep.barrier.internal.spark;

import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("smoke")
class SparkLineTest {
  private static final String SPARK = org.apache.spark.package$.MODULE$.SPARK_VERSION();
  private static final String SCALA = scala.util.Properties.versionNumberString();

  @Test
  void anyPatchOrVendorsBuildOfItsOwnLineIsTaken() {
    assertThatNoException().isThrownBy(SparkLine::check);
    assertThatNoException()
        .isThrownBy(() -> SparkLine.check(SPARK.replaceFirst("\\d+$", "99-vendor-1"), SCALA));
  }

  @Test
  void anotherLineIsToldWhichJarToTake() {
    String other = SPARK.startsWith("4.3") ? "4.1" : "4.3";

    assertThatThrownBy(() -> SparkLine.check(other + ".2", "2.13.18"))
        .hasMessageContaining("Spark " + other + ".2 with Scala 2.13.18")
        .hasMessageContaining("Take io.lockstep:lockstep-spark-" + other + "_2.13:0.");
  }

  @Test
  void aLineWithNoJarIsToldWhichHaveOne() {
    assertThatThrownBy(() -> SparkLine.check("3.5.1", "2.13.8"))
        .hasMessageContainingAll("There is no jar", "spark-3.5_2.12, spark-4.1_2.13");
  }
}
