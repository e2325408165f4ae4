package io.lockstep.internal.ml;

import io.lockstep.MatrixBlock;
import io.lockstep.core.DataType;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.learn.Centers;
import io.lockstep.core.internal.memory.Region;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.PriorityQueue;
import java.util.SplittableRandom;
import org.apache.spark.ml.linalg.Vector;

/**
 * Chooses starting centres: k, or fewer if it meets fewer distinct rows. A row's luck depends on
 * the seed and its index only, so the choice is the same on any number of ranks.
 */
record Seeding(TrainingSet set, int k, boolean cosine, long seed) {
  /** Candidates travel this many cells at a time, and are made dense so, or k at a time. */
  private static final int BATCH_CELLS = 1 << 20;

  /**
   * A row's place in an order, and its index: on its rank, or in the matrix once it has left it.
   */
  private record Ticket(double place, long row) implements Serializable {
    static final Comparator<Ticket> ORDER =
        Comparator.comparingDouble(Ticket::place).thenComparingLong(Ticket::row);
  }

  private record Drawn(Ticket ticket, Vector point) implements Serializable {}

  /** A sample in proportion to the weights. */
  Centers random() {
    return Points.asCenters(sample(k), cosine);
  }

  /** Bahmani's k-means||: each step draws about 2k rows in proportion to their cost so far. */
  Centers parallel(int steps) {
    Region nearest = set.space.filled(DataType.INT32, 0);
    Region distances = set.space.filled(DataType.FLOAT64, Double.POSITIVE_INFINITY);
    List<Vector> candidates = new ArrayList<>();
    add(sample(1), candidates, nearest, distances);
    // Unlucky steps can leave too few candidates. More follow, while any row is unlike them all.
    for (int step = 1; step <= steps || (candidates.size() < k && step <= steps + 10); step++) {
      add(drawByCost(step, distances), candidates, nearest, distances);
    }
    if (candidates.size() <= k) {
      return Points.asCenters(candidates, cosine);
    }
    double[] weights = new double[candidates.size()];
    set.space.forEach(nearest, set.weights, (row, to, weight) -> weights[(int) to] += weight);
    set.comm.allReduce(weights, ReduceOp.SUM);
    double[] cells =
        set.comm.rank() == 0
            ? new Candidates(candidates, weights, cosine).cluster(k, seed, set.matrix.rank).cells
            : new double[k * set.width];
    set.comm.broadcast(cells, 0);
    return new Centers(k, cells, cosine);
  }

  private void add(List<Vector> drawn, List<Vector> candidates, Region nearest, Region distances) {
    List<Vector> fresh = drawn.stream().filter(point -> !candidates.contains(point)).toList();
    int most = Math.max(k, BATCH_CELLS / set.width);
    for (int from = 0; from < fresh.size(); from += most) {
      List<Vector> batch = fresh.subList(from, Math.min(fresh.size(), from + most));
      set.kernels.approach(Points.asCenters(batch, cosine), candidates.size(), nearest, distances);
      candidates.addAll(batch);
    }
  }

  /** The rows that are first in a race where each takes an exponential time, by its weight. */
  private List<Vector> sample(int count) {
    PriorityQueue<Ticket> first = new PriorityQueue<>(Ticket.ORDER.reversed());
    set.space.forEach(
        set.weights,
        set.weights,
        (row, weight, same) -> {
          double time = -Math.log(1 - luck(0, row)) / weight;
          if (weight > 0
              && (first.size() < count || time < Objects.requireNonNull(first.peek()).place)) {
            first.add(new Ticket(time, row));
            if (first.size() > count) {
              first.remove();
            }
          }
        });
    // Only the rows that won travel.
    double[] times = new double[count];
    Arrays.fill(times, Double.POSITIVE_INFINITY);
    List<Ticket> own = List.copyOf(first);
    for (int i = 0; i < own.size(); i++) times[i] = own.get(i).place;
    double[] all = set.comm.allGather(times);
    Arrays.sort(all);
    List<Vector> won = gather(own.stream().filter(each -> each.place <= all[count - 1]).toList());
    return won.subList(0, Math.min(count, won.size()));
  }

  private List<Vector> drawByCost(int step, Region distances) {
    double[] cost = {0};
    set.space.forEach(
        distances, set.weights, (row, distance, weight) -> cost[0] += weight * distance);
    set.comm.allReduce(cost, ReduceOp.SUM);
    List<Ticket> drawn = new ArrayList<>();
    set.space.forEach(
        distances,
        set.weights,
        (row, distance, weight) -> {
          if (luck(step, row) * cost[0] < 2.0 * k * weight * distance) {
            drawn.add(new Ticket(0, row));
          }
        });
    return gather(drawn);
  }

  /** All ranks' rows with these tickets, in order and each value once. */
  private List<Vector> gather(List<Ticket> tickets) {
    MatrixBlock block = set.space.block;
    Drawn[] own =
        tickets.stream()
            .map(
                ticket ->
                    new Drawn(
                        new Ticket(ticket.place, block.globalIndex(ticket.row)),
                        Points.of(block.row(ticket.row), cosine)))
            .toArray(Drawn[]::new);
    // In rounds, since a gathered object may hold only 16 MiB.
    int perRound = Math.max(1, BATCH_CELLS / Math.max(1, set.width));
    int[] most = {own.length};
    set.comm.allReduce(most, ReduceOp.MAX);
    List<Drawn> all = new ArrayList<>();
    for (int from = 0; from < most[0]; from += perRound) {
      Drawn[] some = Arrays.stream(own).skip(from).limit(perRound).toArray(Drawn[]::new);
      set.comm.allGatherObjects(some).forEach(theirs -> all.addAll(List.of(theirs)));
    }
    return all.stream()
        .sorted(Comparator.comparing(Drawn::ticket, Ticket.ORDER))
        .map(Drawn::point)
        .distinct()
        .toList();
  }

  /** Uniform in [0, 1). */
  private double luck(int step, long row) {
    long stream = new SplittableRandom(seed + step).nextLong();
    return new SplittableRandom(stream + set.space.block.globalIndex(row)).nextDouble();
  }
}
