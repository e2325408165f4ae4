package io.lockstep.internal.ml;

import breeze.optimize.BacktrackingLineSearch;
import breeze.optimize.DiffFunction;
import breeze.optimize.FirstOrderException;
import breeze.optimize.StepSizeUnderflow;
import breeze.optimize.StrongWolfeLineSearch;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import scala.Tuple2;

/**
 * L-BFGS, or OWL-QN if there is an L1 penalty, on a {@link Shard}. It has Breeze's line searches
 * and MLlib's constants, and so takes MLlib's steps. Breeze's own loop cannot be split among ranks,
 * and its dot products can differ between them.
 */
final class QuasiNewton {
  /** The loss has settled once it has moved by less than the tolerance in this many iterations. */
  private static final int SETTLED_ITERATIONS = 20;

  private static final double NO_SLOPE = 1e-8;
  private static final double NO_STEP = 1e-10;

  /** The smooth part of what is minimized. */
  interface Objective {
    /** Returns the value for all shards, and fills this shard of the gradient. */
    double evaluate(double[] x, double[] gradient);
  }

  /** The history has the objective at the start, and after each iteration. */
  @SuppressWarnings("ArrayRecordComponent")
  record Solution(double[] x, double[] history) {}

  /** The value and the slope include the L1 penalty, and {@code smooth} and the gradient do not. */
  @SuppressWarnings("ArrayRecordComponent")
  private record Point(
      double[] x, double smooth, double[] gradient, double value, double[] slope) {}

  private final Shard shard;
  private final Objective objective;
  private final double[] l1;
  private final Descent options;
  private final Curvature curvature;
  private final double[] direction;

  /** {@code l1} has the factor of each parameter's absolute value, if the options have any. */
  QuasiNewton(Shard shard, Objective objective, double[] l1, Descent options) {
    this.shard = shard;
    this.objective = objective;
    this.l1 = l1;
    this.options = options;
    curvature = new Curvature(shard);
    direction = new double[shard.length];
  }

  Solution minimize(double[] start, Progress progress) {
    Point point = at(start);
    List<Double> history = new ArrayList<>(List.of(point.value));
    progress.report(0, point.value);
    for (int failures = 0; failures < 2 && !isDone(point, history); ) {
      try {
        Point next = step(point, history.size() == 1);
        // The old point's arrays become the differences.
        subtractFrom(next.x, point.x);
        subtractFrom(next.gradient, point.gradient);
        curvature.add(point.x, point.gradient);
        point = next;
        failures = 0;
        history.add(point.value);
        progress.report(history.size() - 1, point.value);
      } catch (FirstOrderException noProgress) {
        curvature.clear();
        failures++;
      }
    }
    return new Solution(point.x, history.stream().mapToDouble(Double::doubleValue).toArray());
  }

  private boolean isDone(Point point, List<Double> history) {
    int iterations = history.size() - 1;
    if (iterations >= options.maxIter()) {
      return true;
    }
    if (iterations >= SETTLED_ITERATIONS) {
      double worst =
          Collections.max(history.subList(history.size() - SETTLED_ITERATIONS, history.size()));
      if (worst - point.value <= options.tol() * Math.abs(history.get(0))) {
        return true;
      }
    }
    return shard.norm(point.slope) <= Math.max(options.tol() * Math.abs(point.value), NO_SLOPE);
  }

  private Point step(Point from, boolean first) {
    curvature.descend(from.slope, direction);
    var line = new Line(from);
    DiffFunction<Object> along = line::calculate;
    if (!options.hasL1()) {
      double length =
          new StrongWolfeLineSearch(10, 10).minimize(along, first ? 1 / shard.norm(direction) : 1);
      if (length * shard.norm(from.gradient) < NO_STEP) {
        throw new StepSizeUnderflow();
      }
      return line.pointAt(length);
    }
    for (int i = 0; i < direction.length; i++) {
      direction[i] = direction[i] * from.slope[i] < 0 ? direction[i] : 0;
    }
    var search =
        new BacktrackingLineSearch(
            from.smooth, 20, first ? 0.1 : 0.5, 2.1, 1e-4, 0.9, NO_STEP, 1 / NO_STEP, true, true);
    return line.pointAt(search.minimize(along, first ? 0.5 / shard.norm(from.gradient) : 1));
  }

  private Point at(double[] x) {
    double[] gradient = new double[x.length];
    double smooth = objective.evaluate(x, gradient);
    if (!options.hasL1()) {
      return new Point(x, smooth, gradient, smooth, gradient);
    }
    double[] slope = new double[x.length];
    double penalty = 0;
    for (int i = 0; i < x.length; i++) {
      penalty += l1[i] * Math.abs(x[i]);
      slope[i] =
          x[i] != 0
              ? gradient[i] + Math.copySign(l1[i], x[i])
              : Math.copySign(Math.max(0, Math.abs(gradient[i]) - l1[i]), gradient[i]);
    }
    return new Point(x, smooth, gradient, smooth + shard.sum(penalty), slope);
  }

  private static void subtractFrom(double[] minuend, double[] x) {
    for (int i = 0; i < x.length; i++) x[i] = minuend[i] - x[i];
  }

  /** The objective along the direction. It keeps the last point, usually the one chosen. */
  private final class Line {
    private final Point origin;
    private Point last;
    private double lastLength;

    Line(Point origin) {
      this.origin = origin;
      last = origin;
    }

    Tuple2<Object, Object> calculate(Object length) {
      Point point = pointAt((Double) length);
      return new Tuple2<>(point.value, shard.dot(point.slope, direction));
    }

    Point pointAt(double length) {
      if (length != lastLength) {
        double[] x = origin.x.clone();
        Curvature.addScaled(length, direction, x);
        // Under L1 a parameter stops at zero. One that starts there can only move downhill.
        for (int i = 0; options.hasL1() && i < x.length; i++) {
          x[i] = x[i] * origin.x[i] < 0 ? 0 : x[i];
        }
        last = at(x);
        lastLength = length;
      }
      return last;
    }
  }
}
