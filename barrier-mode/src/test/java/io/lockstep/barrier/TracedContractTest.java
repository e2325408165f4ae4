package io.lockstep.barrier;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.lockstep.barrier.testing.SparkRanks;
import io.lockstep.barrier.testing.Sparks;
import io.lockstep.core.contract.CommunicatorContract;
import io.lockstep.core.testing.TestRanks;
import java.io.File;
import java.io.IOException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;

/** Tracing changes no result. The scenarios make every collective in its asynchronous form too. */
class TracedContractTest extends CommunicatorContract {
  private static final File TRACE = new File("target/contract-trace.json");

  @Override
  protected TestRanks start(int rankCount) {
    return new SparkRanks(
        Sparks.conf("local[" + rankCount + "]").set("spark.lockstep.trace", TRACE.getPath()));
  }

  @Override
  protected IntStream sizes() {
    return IntStream.of(3);
  }

  /** No test here, since it needs two ranks: a run of the large tests would leave no trace. */
  @Override
  protected void buffersAboveTwoGibibytesWork() {}

  @AfterAll
  void theTraceIsWhole() throws IOException {
    assertThat(new ObjectMapper().readTree(TRACE).findValuesAsText("cat")).contains("collective");
    assertThat(TRACE.delete()).isTrue();
  }
}
