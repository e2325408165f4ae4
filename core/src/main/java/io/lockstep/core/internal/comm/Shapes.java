package io.lockstep.core.internal.comm;

import static java.util.stream.Collectors.joining;

import io.lockstep.core.internal.memory.Region;
import java.util.List;

/** Regions as they appear in signatures. */
final class Shapes {
  private static final int COUNTS_SHOWN = 16;

  private Shapes() {}

  /** As in {@code FLOAT64 x 1024}. */
  static String of(Region region) {
    return kind(region) + " x " + region.length();
  }

  /** The type and placement: ranks that differed in placement would choose different algorithms. */
  static String kind(Region region) {
    return region.device() == null ? region.type().name() : "GPU " + region.type();
  }

  static String counts(List<Region> parts) {
    return parts.stream()
        .limit(COUNTS_SHOWN)
        .map(part -> Long.toString(part.length()))
        .collect(joining(", ", "[", parts.size() > COUNTS_SHOWN ? ", ...]" : "]"));
  }
}
