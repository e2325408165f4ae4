package io.lockstep.internal.matrix;

import io.lockstep.DistributedVector;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What an operation takes beside a matrix. Each reaches the rank's code as a region. */
@SuppressWarnings("ArrayRecordComponent") // Arguments are never compared.
public record Argument(
    double @Nullable [] array, @Nullable DistributedVector vector, boolean perRow) {
  /** Doubles that every rank gets, on the host. The array must be no one else's. */
  public static Argument of(double[] array) {
    return new Argument(array, null, false);
  }

  /** An element for each row, laid out as the rows are and beside them. */
  public static Argument perRow(DistributedVector vector) {
    return new Argument(null, vector, true);
  }

  /** An element for each column, all on every rank. */
  public static Argument perColumn(DistributedVector vector) {
    return new Argument(null, vector, false);
  }

  static List<DistributedVector> vectors(Argument... arguments) {
    return Stream.of(arguments).flatMap(each -> Stream.ofNullable(each.vector)).toList();
  }
}
