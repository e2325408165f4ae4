package io.lockstep.core.testing;

import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lockstep.core.internal.cuda.Cuda;
import io.lockstep.core.internal.cuda.GpuSurvey;
import io.lockstep.core.internal.natives.NativeLibraries;
import java.util.List;

/** Skips a test, with the reason, on a machine that lacks what it needs. */
public final class Requirements {
  private Requirements() {}

  /** Skips unless this process can use a GPU. Returns what it found. */
  public static GpuSurvey gpu() {
    GpuSurvey survey = Cuda.probe(new NativeLibraries(List.of()));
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
}
