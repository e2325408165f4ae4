package io.lockstep.barrier.internal.plan;

import io.lockstep.core.Placement;
import io.lockstep.core.internal.cuda.GpuInfo;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A rank's place. While its seat stays the same, a rank keeps its data from one communicator to the
 * next, though its number may change.
 *
 * @param index which of its executor's ranks it is
 * @param gpu Spark's address of its GPU, an ordinal or a UUID; null if it was given none
 * @param cores its share of the executor's cores
 */
public record Seat(
    ExecutorInfo executor, int index, @Nullable String gpu, Placement placement, int cores)
    implements Serializable {
  /** This seat's GPU among the visible ones. Seats that were given none take them in turn. */
  public Optional<GpuInfo> gpuAmong(List<GpuInfo> visible) {
    if (gpu == null) {
      return visible.isEmpty()
          ? Optional.empty()
          : Optional.of(visible.get(index % visible.size()));
    }
    return visible.stream().filter(each -> each.answersTo(gpu)).findFirst();
  }
}
