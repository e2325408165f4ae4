package io.lockstep.internal.ml;

import breeze.optimize.NaNHistory;
import java.util.ArrayList;
import java.util.List;

/** The last steps and their changes of gradient, which stand for the inverse Hessian in L-BFGS. */
final class Curvature {
  static final int STEPS = 10;

  @SuppressWarnings("ArrayRecordComponent")
  private record Pair(double[] step, double[] change, double product) {}

  private final Shard shard;
  private final List<Pair> newestFirst = new ArrayList<>();

  Curvature(Shard shard) {
    this.shard = shard;
  }

  /** Keeps the arrays. */
  void add(double[] step, double[] change) {
    if (newestFirst.size() == STEPS) {
      newestFirst.remove(STEPS - 1);
    }
    newestFirst.add(0, new Pair(step, change, shard.dot(step, change)));
  }

  void clear() {
    newestFirst.clear();
  }

  /** Fills {@code direction} by Nocedal's two loops. */
  void descend(double[] gradient, double[] direction) {
    for (int i = 0; i < direction.length; i++) direction[i] = -gradient[i];
    if (newestFirst.isEmpty()) {
      return;
    }
    double[] shares = new double[newestFirst.size()];
    for (int p = 0; p < shares.length; p++) {
      Pair pair = newestFirst.get(p);
      shares[p] = shard.dot(pair.step, direction) / pair.product;
      if (!Double.isFinite(shares[p]) || (p == 0 && pair.product < 0)) {
        throw new NaNHistory();
      }
      addScaled(-shares[p], pair.change, direction);
    }
    Pair newest = newestFirst.get(0);
    double scale = newest.product / shard.dot(newest.change, newest.change);
    for (int i = 0; i < direction.length; i++) direction[i] *= scale;
    for (int p = shares.length - 1; p >= 0; p--) {
      Pair pair = newestFirst.get(p);
      addScaled(shares[p] - shard.dot(pair.change, direction) / pair.product, pair.step, direction);
    }
  }

  static void addScaled(double by, double[] x, double[] sum) {
    for (int i = 0; i < sum.length; i++) sum[i] += by * x[i];
  }
}
