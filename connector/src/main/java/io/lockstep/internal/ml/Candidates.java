package io.lockstep.internal.ml;

import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.block.SegmentWriter;
import io.lockstep.core.internal.learn.Centers;
import io.lockstep.core.internal.learn.Examples;
import io.lockstep.core.internal.learn.HostTrainingKernels;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.Region;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;

/** The points that k-means|| drew, each with the weight of the rows nearest to it. */
@SuppressWarnings("ArrayRecordComponent")
record Candidates(List<Vector> points, double[] weights, boolean cosine) {
  private static final int MAX_ITER = 30;

  /** The cells that comparing several choices for each centre may read: about a second's worth. */
  private static final double CHOICE_CELLS = 1e9;

  /** Clusters them on this rank's host alone. */
  Centers cluster(int k, long seed, Rank rank) {
    Centers start = Points.asCenters(choose(k, new SplittableRandom(seed)), cosine);
    List<Segment> segments = write(rank.memory().pool(Placement.HOST), start.width);
    try (var kernels =
        new HostTrainingKernels(
            rank.cores(), new Examples(segments, start.width, Region.of(weights)))) {
      Region nearest = Region.of(new int[weights.length]);
      return Lloyd.run(
              start, centers -> kernels.assign(centers, nearest), MAX_ITER, 0, Progress.SILENT)
          .centers();
    } finally {
      segments.forEach(Segment::close);
    }
  }

  /** Greedy k-means++: each centre is the best of a few draws in proportion to the cost so far. */
  private List<Vector> choose(int k, SplittableRandom random) {
    double cells = (double) k * points.stream().mapToLong(Vector::numActives).sum();
    int draws = (int) Math.max(1, Math.min(2 + Math.log(k), CHOICE_CELLS / cells));
    List<Vector> chosen = new ArrayList<>();
    double[] costs = new double[weights.length];
    Arrays.fill(costs, Double.POSITIVE_INFINITY);
    while (chosen.size() < k) {
      Vector best = points.get(draw(chosen.isEmpty() ? weights : costs, random));
      double[] bestCosts = costsWith(best, costs);
      for (int i = 1; i < draws && !chosen.isEmpty(); i++) {
        Vector other = points.get(draw(costs, random));
        double[] otherCosts = costsWith(other, costs);
        if (Arrays.stream(otherCosts).sum() < Arrays.stream(bestCosts).sum()) {
          best = other;
          bestCosts = otherCosts;
        }
      }
      chosen.add(best);
      costs = bestCosts;
    }
    return chosen;
  }

  private double[] costsWith(Vector center, double[] before) {
    double[] costs = new double[before.length];
    Arrays.setAll(
        costs, i -> Math.min(before[i], weights[i] * Vectors.sqdist(points.get(i), center)));
    return costs;
  }

  private static int draw(double[] odds, SplittableRandom random) {
    double left = random.nextDouble() * Arrays.stream(odds).sum();
    int i = 0;
    while (i < odds.length - 1 && left >= odds[i]) left -= odds[i++];
    return i;
  }

  private List<Segment> write(MemoryPool pool, int width) {
    try (var writer = new SegmentWriter(pool, "candidates", "training", DataType.FLOAT64, width)) {
      for (Vector point : points) {
        if (point instanceof SparseVector sparse) {
          writer.addSparse(Region.of(sparse.indices()), Region.of(sparse.values()));
        } else {
          writer.addDense(Region.of(point.toArray()));
        }
      }
      writer.finishSegment();
      return writer.take();
    }
  }
}
