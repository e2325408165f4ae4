package io.lockstep.examples;

import io.lockstep.DistributedVector;
import io.lockstep.Lockstep;
import java.io.Serializable;

/** Solves A x = b for a symmetric positive definite A, with the whole loop in one stage. */
public final class ConjugateGradients {
  /** The matrix A, as what it does to a vector. It runs on every rank. */
  @FunctionalInterface
  public interface Operator extends Serializable {
    /** Assigns A times {@code x} to {@code result}. */
    void apply(DistributedVector x, DistributedVector result);
  }

  /**
   * How a solve ended.
   *
   * @param residual the norm of b - A x
   */
  public record Result(boolean converged, int iterations, double residual)
      implements Serializable {}

  private ConjugateGradients() {}

  /** Poisson's equation -u'' = f on a line of points this far apart, with u = 0 beyond its ends. */
  public static Operator poisson(double spacing) {
    return (u, result) -> {
      try (var left = u.shift(1);
          var right = u.shift(-1)) {
        result.assign(u.times(2).minus(left).minus(right).divide(spacing * spacing));
      }
    };
  }

  /** Improves the guess {@code x} in place, until the residual is {@code tolerance} times |b|. */
  public static Result solve(
      Lockstep lockstep,
      Operator a,
      DistributedVector b,
      DistributedVector x,
      double tolerance,
      int maxIterations) {
    return lockstep.run(comm -> iterate(a, b, x, tolerance, maxIterations)).get(0);
  }

  private static Result iterate(
      Operator a, DistributedVector b, DistributedVector x, double tolerance, int maxIterations) {
    double goal = tolerance * b.norm2();
    try (var product = x.materialize()) {
      a.apply(x, product);
      try (var residual = b.minus(product).materialize();
          var direction = residual.materialize()) {
        double squared = residual.dot(residual);
        int iterations = 0;
        for (; iterations < maxIterations && Math.sqrt(squared) > goal; iterations++) {
          a.apply(direction, product);
          double step = squared / direction.dot(product);
          x.assign(x.plus(direction.times(step)));
          residual.assign(residual.minus(product.times(step)));
          double next = residual.dot(residual);
          direction.assign(residual.plus(direction.times(next / squared)));
          squared = next;
        }
        return new Result(Math.sqrt(squared) <= goal, iterations, Math.sqrt(squared));
      }
    }
  }
}
