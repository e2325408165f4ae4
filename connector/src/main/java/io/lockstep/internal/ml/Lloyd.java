package io.lockstep.internal.ml;

import io.lockstep.core.internal.learn.Centers;
import io.lockstep.core.internal.learn.ClusterSums;
import java.util.function.Function;

/**
 * Where Lloyd's iterations ended.
 *
 * @param last the sums of the last iteration, from before it moved the centres
 */
record Lloyd(Centers centers, ClusterSums last, int iterations) {
  /** Iterates until no row changes its cluster, or no centre moves by more than the tolerance. */
  static Lloyd run(
      Centers start,
      Function<Centers, ClusterSums> assign,
      int maxIter,
      double tol,
      Progress progress) {
    Centers centers = start;
    var sums = new ClusterSums(start);
    int iteration = 0;
    for (boolean moving = true; moving && iteration < maxIter; ) {
      sums = assign.apply(centers);
      progress.report(++iteration, sums.cost());
      double[] cells = centers.cells.clone();
      double farthest = 0;
      for (int c = 0; c < centers.count; c++) {
        farthest = Math.max(farthest, move(centers, c, sums, cells));
      }
      centers = new Centers(centers.count, cells, centers.cosine);
      moving = sums.moves() > 0 && farthest > tol;
    }
    return new Lloyd(centers, sums, iteration);
  }

  /** Returns how far the centre moved. That of an empty cluster stays, and may win rows later. */
  private static double move(Centers centers, int cluster, ClusterSums sums, double[] cells) {
    int from = cluster * centers.width;
    int to = from + centers.width;
    double divisor = centers.cosine ? length(sums.cells, from, to) : sums.weight(cluster);
    if (divisor == 0) {
      return 0;
    }
    double squares = 0;
    for (int i = from; i < to; i++) {
      cells[i] = sums.cells[i] / divisor;
      squares += (cells[i] - centers.cells[i]) * (cells[i] - centers.cells[i]);
    }
    return centers.cosine ? squares / 2 : Math.sqrt(squares);
  }

  static double length(double[] cells, int from, int to) {
    double squares = 0;
    for (int i = from; i < to; i++) squares += cells[i] * cells[i];
    return Math.sqrt(squares);
  }
}
