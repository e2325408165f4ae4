package io.lockstep.examples;

import io.lockstep.DistributedMatrix;
import io.lockstep.DistributedVector;
import io.lockstep.Lockstep;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Random;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;

/** A matrix's largest singular value, by power iteration on A'A. The whole loop is one stage. */
public final class PowerIteration {
  /**
   * Where the iteration ended.
   *
   * @param direction the right singular vector, of length 1 and of either sign
   */
  public record Result(double singularValue, Vector direction, int iterations, boolean converged)
      implements Serializable {}

  private PowerIteration() {}

  /** Iterates until a step moves the direction by at most {@code tolerance}. */
  public static Result largest(
      Lockstep lockstep, DistributedMatrix a, double tolerance, int maxIterations) {
    return lockstep.<Result>run(comm -> iterate(a, tolerance, maxIterations)).get(0);
  }

  /** Every rank runs this, and sees the same norms, so they all stop together. */
  private static Result iterate(DistributedMatrix a, double tolerance, int maxIterations) {
    double[] start = new Random(1).doubles(a.columnCount(), -1, 1).toArray();
    DistributedVector v = a.transposeTimes(a.times(start));
    double eigenvalue = v.norm2();
    if (eigenvalue == 0) {
      // The matrix is all zeros, so any direction will do.
      double length = Vectors.norm(Vectors.dense(start), 2);
      Arrays.setAll(start, i -> start[i] / length);
      return new Result(0, Vectors.dense(start), 0, true);
    }
    v.assign(v.divide(eigenvalue));

    double step = Double.POSITIVE_INFINITY;
    int iterations = 0;
    for (; iterations < maxIterations && step > tolerance; iterations++) {
      try (var av = a.times(v);
          var next = a.transposeTimes(av)) {
        eigenvalue = next.norm2();
        step = next.divide(eigenvalue).minus(v).norm2();
        v.assign(next.divide(eigenvalue));
      }
    }
    return new Result(
        Math.sqrt(eigenvalue), Vectors.dense(v.toArray()), iterations, step <= tolerance);
  }
}
