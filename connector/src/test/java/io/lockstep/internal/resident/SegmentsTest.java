package io.lockstep.internal.resident;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.Region;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SegmentsTest {
  @Test
  void aScanLendsEachRunOnlyWhileItIsVisited() {
    var pool = new MemoryPool(null, 1 << 20, "");
    List<Segment> list =
        IntStream.of(3, 1, 2, 4)
            .<Segment>mapToObj(
                rows ->
                    new Segment.Dense(
                        rows, 1, pool.allocate("rows", "test", DataType.FLOAT64, rows)))
            .toList();
    Region perRow = Region.of(new int[10]);
    List<List<Region>> parts = new ArrayList<>();
    List<Long> heldBytes = new ArrayList<>();

    new Segments(list)
        .scan(
            24,
            run -> {
              parts.add(run.partsOf(perRow));
              run.segments().forEach(Segment::close);
              heldBytes.add(pool.usedBytes());
            });

    assertThat(parts)
        .containsExactly(
            List.of(perRow.slice(0, 3)),
            List.of(perRow.slice(3, 1), perRow.slice(4, 2)),
            List.of(perRow.slice(6, 4)));
    assertThat(heldBytes).containsExactly(80L, 56L, 32L);
    assertThat(pool.usedBytes()).isZero();
  }
}
