package io.lockstep.internal.resident;

import io.lockstep.core.Placement;
import io.lockstep.core.internal.vector.Distribution;
import java.io.Serializable;

/** What is known of some data without looking at its values. */
public record Extent(long length, Distribution.Kind kind, Placement placement)
    implements Serializable {
  Extent(Distribution distribution, Placement placement) {
    this(distribution.length(), distribution.kind(), placement);
  }
}
