package io.lockstep.internal.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.LockstepException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.junit.jupiter.api.Test;

class RankGroupsTest {
  private final Aggregation aggregation =
      new Aggregation(List.of(), List.of(), List.of(), List.of(), true);
  private final Groups groups = new Groups(aggregation);

  @Test
  void aSecondAttemptOnTheSameRankAddsNothing() {
    try (var rank = new RankGroups(table())) {
      add(rank, 0, (byte) 1);
      add(rank, 0, (byte) 2);

      assertThat(rank.seal(Set.of(0)).all()).hasSize(1);
    }
  }

  @Test
  void aPartitionThatTheDriverAcceptedElsewhereIsRefused() {
    try (var rank = new RankGroups(table())) {
      add(rank, 0, (byte) 1);
      add(rank, 1, (byte) 2);

      assertThatThrownBy(() -> rank.seal(Set.of(0)))
          .isInstanceOf(LockstepException.class)
          .hasMessageContaining("speculatively");
    }
  }

  private void add(RankGroups rank, int partition, byte key) {
    var row = new UnsafeRow(0);
    row.pointTo(new byte[] {key, 0, 0, 0, 0, 0, 0, 0}, 8);
    try (GroupTable part = table()) {
      part.merge(groups.start(row), groups);
      rank.add(partition, part, groups);
    }
  }

  private GroupTable table() {
    return new GroupTable(aggregation, new Settings(Map.of()));
  }
}
