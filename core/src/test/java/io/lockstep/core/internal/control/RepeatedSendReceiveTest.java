package io.lockstep.core.internal.control;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.Buffer;
import io.lockstep.core.testing.ThreadRanks;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class RepeatedSendReceiveTest {
  /** Each call needs two signatures from the peer, and the first may come between two polls. */
  @Test
  @Tag("large")
  void ranksThatSwapManyTimesNeverSeemToDisagree() {
    try (var ranks = new ThreadRanks(2, 1, ThreadRanks.EMBEDDED)) {
      ranks.check(
          comm -> {
            int peer = 1 - comm.rank();
            int[] value = {comm.rank()};
            for (int swap = 0; swap < 20_001; swap++) {
              comm.sendReceive(Buffer.wrap(value), peer, Buffer.wrap(value), peer);
            }
            assertThat(value).containsExactly(peer);
          });
    }
  }
}
