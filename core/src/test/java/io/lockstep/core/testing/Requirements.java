package io.lockstep.core.testing;

import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.cuda.Cuda;
import io.lockstep.core.internal.cuda.GpuSurvey;
import io.lockstep.core.internal.natives.NativeLibraries;
import java.util.List;
import java.util.function.Supplier;

/** Skips a test, with the reason, on a machine that lacks what it needs. */
public final class Requirements {
  private Requirements() {}

  /**
   * Skips unless this process can use a GPU, or fails if the simulator should give it one. Returns
   * what it found.
   */
  public static GpuSurvey gpu() {
    GpuSurvey survey = Cuda.probe(new NativeLibraries(List.of()));
    if (isSimulated() && survey.gpus().isEmpty()) {
      fail("The simulator gives no GPU. " + survey.problem());
    }
    assumeTrue(!survey.gpus().isEmpty(), () -> "Needs a GPU. " + survey.problem());
    return survey;
  }

  /**
   * Skips unless something installable is present. Under {@code LOCKSTEP_REQUIRE_LIBRARIES=true},
   * which CI sets, it fails instead.
   */
  public static void library(boolean present, String reason) {
    if (!present && Boolean.parseBoolean(System.getenv("LOCKSTEP_REQUIRE_LIBRARIES"))) {
      fail("LOCKSTEP_REQUIRE_LIBRARIES is set. " + reason);
    }
    assumeTrue(present, reason);
  }

  /** Whatever opens a library, under the same rule. */
  public static <T> T library(Supplier<T> open) {
    try {
      return open.get();
    } catch (LockstepException e) {
      library(false, e.getMessage());
      throw e;
    }
  }

  /** Skips unless the GPUs are simulated. */
  public static void simulator() {
    assumeTrue(isSimulated(), "Needs the simulator, to make the machine old or faulty.");
  }

  /** Skips unless this process can use so many GPUs. */
  public static void gpus(int count) {
    assumeTrue(gpu().gpus().size() >= count, "Needs " + count + " GPUs.");
  }

  public static boolean isSimulated() {
    return System.getenv("LOCKSTEP_SIM_DIR") != null;
  }
}
