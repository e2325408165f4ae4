package io.lockstep;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMethodCall;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses MAIN =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .withImportOption(location -> !location.contains("-tests.jar"))
          .importPackages("io.lockstep");

  private static final String[] CONNECTOR = {"io.lockstep", "io.lockstep.internal.."};

  @Test
  void coreKnowsNothingOfSparkOrTheModulesAboveIt() {
    forbid("io.lockstep.core..", "org.apache.spark..", "scala..", "io.lockstep.barrier..");
    forbid("io.lockstep.core..", CONNECTOR);
  }

  @Test
  void barrierModeNeedsOnlyCoreAndSparkCore() {
    forbid("io.lockstep.barrier..", "org.apache.spark.sql..", "org.apache.spark.ml..");
    forbid("io.lockstep.barrier..", CONNECTOR);
  }

  @Test
  void jcudaStaysInTheGpuPackages() {
    confine(
        "jcuda..",
        "io.lockstep.core.cuda",
        "io.lockstep.core.internal.cuda",
        "io.lockstep.core.internal.nccl");
  }

  /** JCuda pins an array for the whole call, and no garbage is collected meanwhile. */
  @Test
  void noArrayGoesIntoACudaCallThatCanBlock() {
    noClasses()
        .should()
        .callMethodWhere(
            DescribedPredicate.describe(
                "JCuda pins an array",
                (JavaMethodCall call) ->
                    call.getTarget()
                        .getFullName()
                        .matches(
                            "jcuda\\..*\\.(cuModuleLoad(Data|FatBinary)\\(.*|to\\(\\[[BCSIJFD]\\))")))
        .check(MAIN);
  }

  @Test
  void jnaStaysInTheBindings() {
    confine(
        "com.sun.jna..",
        "io.lockstep.core.internal.natives",
        "io.lockstep.core.internal.cuda",
        "io.lockstep.core.internal.nccl");
  }

  @Test
  void noClassLinksToOpenMpi() {
    forbid("io.lockstep..", "mpi..");
  }

  private static void forbid(String from, String... to) {
    noClasses()
        .that()
        .resideInAPackage(from)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(to)
        .check(MAIN);
  }

  private static void confine(String library, String... homes) {
    noClasses()
        .that()
        .resideOutsideOfPackages(homes)
        .should()
        .dependOnClassesThat()
        .resideInAPackage(library)
        .check(MAIN);
  }
}
