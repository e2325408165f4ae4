package io.lockstep.core.internal.memory;

import io.lockstep.core.Placement;
import java.io.Serializable;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The live allocations of one name and origin, such as all the segments of a matrix. */
public record LiveBuffers(String name, String origin, Placement placement, long bytes)
    implements Serializable {

  /** Groups allocations, largest group first. */
  public static List<LiveBuffers> of(List<Allocation> allocations) {
    Map<LiveBuffers, Long> sizes = new HashMap<>();
    for (Allocation each : allocations) {
      var key = new LiveBuffers(each.name(), each.origin(), each.region().placement(), 0);
      sizes.merge(key, each.region().bytes(), Long::sum);
    }
    return sizes.entrySet().stream()
        .map(entry -> entry.getKey().withBytes(entry.getValue()))
        .sorted(Comparator.comparingLong(LiveBuffers::bytes).reversed())
        .toList();
  }

  private LiveBuffers withBytes(long total) {
    return new LiveBuffers(name, origin, placement, total);
  }

  @Override
  public String toString() {
    return "%,15d bytes  '%s'  from %s".formatted(bytes, name, origin);
  }
}
