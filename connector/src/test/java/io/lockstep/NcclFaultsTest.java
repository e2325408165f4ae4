package io.lockstep;

import io.lockstep.core.testing.Requirements;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;

/** Two executors on the real NCCL. They may share one GPU. */
@Tag("gpu")
class NcclFaultsTest extends FaultsContract {
  @Override
  List<String> backends() {
    return List.of("nccl");
  }

  @BeforeAll
  @Override
  void start() {
    Requirements.gpu();
    super.start();
  }
}
