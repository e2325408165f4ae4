package io.lockstep.internal.ml;

import io.lockstep.core.internal.learn.Centers;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.ml.linalg.BLAS;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;

/** Rows that may become centres. */
final class Points {
  private Points() {}

  /** For the cosine a copy of length 1, and otherwise the row itself. */
  static Vector of(Vector row, boolean cosine) {
    if (!cosine) {
      return row;
    }
    Vector unit = row.copy();
    double[] values = unit instanceof SparseVector sparse ? sparse.values() : unit.toArray();
    // Divided by their greatest cell first, multiples of one row get the same bits.
    double greatest = Vectors.norm(row, Double.POSITIVE_INFINITY);
    Arrays.setAll(values, i -> values[i] / greatest);
    BLAS.scal(1 / Vectors.norm(unit, 2), unit);
    return unit;
  }

  static Centers asCenters(List<Vector> points, boolean cosine) {
    int width = points.get(0).size();
    double[] cells = new double[points.size() * width];
    for (int c = 0; c < points.size(); c++) {
      System.arraycopy(points.get(c).toArray(), 0, cells, c * width, width);
    }
    return new Centers(points.size(), cells, cosine);
  }
}
