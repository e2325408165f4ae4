package io.lockstep.internal.ml;

import io.lockstep.core.DataType;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.learn.Centers;
import io.lockstep.core.internal.learn.ClusterSums;
import io.lockstep.core.internal.memory.Region;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.linalg.Matrix;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.jspecify.annotations.Nullable;

/** K-means, with its parameters under MLlib's names. */
public record KMeansFit(
    int k,
    boolean cosine,
    String initMode,
    int initSteps,
    @Nullable Matrix initialCenters,
    long seed,
    int maxIter,
    double tol,
    @Nullable String weightColumn)
    implements Serializable {

  /** The old and new centres and sums, the lists of their columns, and the screen. */
  private static final int MODEL_COPIES = 6;

  /**
   * The fitted clusters.
   *
   * @param cost as in MLlib, that of the centres with which the last iteration began
   * @param sizes of the clusters about the final centres
   */
  @SuppressWarnings("ArrayRecordComponent")
  public record Result(double[][] centers, double cost, long[] sizes, int iterations)
      implements Serializable {}

  public Result run(Training training) {
    if (initialCenters != null) {
      check(initialCenters, training.width());
    }
    return training.run(weightColumn, this::train);
  }

  private Result train(TrainingSet set, Progress progress) {
    int most = initialCenters != null ? k : (int) Math.min(k, set.matrix.info.rows());
    set.checkModelFits(most, MODEL_COPIES, "centres");
    set.measure();
    Region nearest = set.space.filled(DataType.INT32, -1);
    var passes =
        new Lloyd.Passes(set.kernels, nearest, sums -> set.comm.allReduce(sums, ReduceOp.SUM));
    if (cosine) {
      checkLengths(set, passes);
      nearest.fill(Region.of(new int[] {-1}));
    }
    Lloyd end = Lloyd.run(start(set, most), passes, maxIter, tol, progress);
    Centers centers = end.centers();
    if (!Arrays.stream(centers.cells).allMatch(Double::isFinite)) {
      throw new Refusal(
          "The weighted sums of the rows in column '%s' overflow. Scale the rows or their weights down."
              .formatted(set.matrix.info.name()));
    }
    boolean settled = end.iterations() > 0 && end.last().moves() == 0;
    ClusterSums sums = settled ? end.last() : passes.assign(centers);
    return new Result(
        split(centers.cells, set.width),
        end.last().cost(),
        IntStream.range(0, centers.count).mapToLong(sums::size).toArray(),
        end.iterations());
  }

  private Centers start(TrainingSet set, int count) {
    if (initialCenters != null) {
      List<Vector> points = new ArrayList<>();
      for (double[] row : rowsOf(initialCenters)) {
        points.add(Points.of(new DenseVector(row), cosine));
      }
      return Points.asCenters(points, cosine);
    }
    var seeding = new Seeding(set, count, cosine, seed);
    return initMode.equals("random") ? seeding.random() : seeding.parallel(initSteps);
  }

  /** A row of zeros has no angle to any centre, and so makes the cost NaN. */
  private static void checkLengths(TrainingSet set, Lloyd.Passes passes) {
    if (!Double.isFinite(passes.assign(new Centers(1, new double[set.width], true)).cost())) {
      set.refuseRow(
          row -> Vectors.norm(row, 2) == 0,
          row ->
              "has length 0, for which the cosine is not defined. Filter such rows out, or use the euclidean distance.");
    }
  }

  private void check(Matrix centers, int width) {
    if (centers.numRows() != k || centers.numCols() != width) {
      throw new IllegalArgumentException(
          "initialCenters is %d x %d, but k is %d and there are %d features. Give a row for each cluster."
              .formatted(centers.numRows(), centers.numCols(), k, width));
    }
    for (double[] row : rowsOf(centers)) {
      double length = Lloyd.length(row, 0, width);
      if (!Double.isFinite(length) || (cosine && length == 0)) {
        throw new IllegalArgumentException(
            "initialCenters has a row of length %s. Give finite centres, and for the cosine none that is all zeros."
                .formatted(length));
      }
    }
  }

  private static double[][] rowsOf(Matrix matrix) {
    return split(matrix.transpose().toArray(), matrix.numCols());
  }

  private static double[][] split(double[] cells, int width) {
    double[][] rows = new double[cells.length / width][];
    Arrays.setAll(rows, r -> Arrays.copyOfRange(cells, r * width, (r + 1) * width));
    return rows;
  }
}
