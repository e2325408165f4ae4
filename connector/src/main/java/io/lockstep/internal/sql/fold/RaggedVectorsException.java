package io.lockstep.internal.sql.fold;

/** The vectors of one group differ in length. */
public final class RaggedVectorsException extends IllegalArgumentException {
  private static final long serialVersionUID = 1L;

  RaggedVectorsException(Statistic statistic, int one, int other) {
    super(
        "%s found vectors of lengths %d and %d in one group. Pad them, filter by size, or group by size too."
            .formatted(statistic.functionName(), Math.min(one, other), Math.max(one, other)));
  }
}
