package io.lockstep.internal.sql.fold;

import io.lockstep.core.Communicator;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One group's running state of one vector aggregate. Its <em>shape</em> is how many vectors it has
 * and their width. Not thread-safe.
 */
public final class FoldState {
  /** Keeps the four planes of a serialized variance within one Java array. */
  private static final int MAX_WIDTH = 64_000_000;

  /** So many doubles stay in the first-level cache. */
  private static final int PIECE = 2048;

  public static final int SHAPE_BYTES = Long.BYTES + Integer.BYTES;

  /** A vector's elements. */
  public interface Pieces {
    /** Gives those from {@code at} on, at the start of an array that may be longer. */
    double[] read(int at, int count);
  }

  private final Statistic statistic;
  private long count;
  private int width;
  private double @Nullable [][] planes;

  public FoldState(Statistic statistic) {
    this.statistic = statistic;
  }

  public boolean isEmpty() {
    return count == 0;
  }

  /** The size of the planes, on the heap and serialized. */
  public long bytes() {
    return statistic.bytes(width);
  }

  /** Adds a dense vector, a piece at a time, so that a long one is never copied whole. */
  public void addDense(int length, Pieces vector) {
    count(1, length);
    for (int at = 0; at < length; at += PIECE) {
      int size = Math.min(PIECE, length - at);
      statistic.folding.add(planes(), at, vector.read(at, size), size);
    }
  }

  /** Adds a sparse vector, whose entries are at the start of the arrays. */
  public void addSparse(int length, int[] indices, double[] values, int entries) {
    count(1, length);
    double[][] own = planes();
    for (int e = 0; e < entries; e++) statistic.folding.add(own, indices[e], values[e]);
  }

  /** Takes in the other's vectors. The other must not be used again. */
  public void merge(FoldState other) {
    count(other.count, other.width);
    if (planes == null) {
      planes = other.planes;
    } else if (other.planes != null) {
      statistic.folding.merge(planes, other.planes);
    }
  }

  /** The result, with a zero wherever a sparse vector had no entry; null for too few vectors. */
  public double @Nullable [] result() {
    if (count < statistic.fewestVectors()) {
      return null;
    }
    double[][] own = planes();
    double[] result = new double[width];
    for (int i = 0; i < width; i++) result[i] = statistic.of(own, i, (double) count);
    return result;
  }

  /** The planes of its {@link Folding}, end to end. */
  public double[] state() {
    return Arrays.stream(planes()).flatMapToDouble(Arrays::stream).toArray();
  }

  public void writeShape(ByteBuffer out) {
    out.putLong(count).putInt(width);
  }

  public void readShape(ByteBuffer in) {
    count(in.getLong(), in.getInt());
  }

  public void writePlanes(ByteBuffer out) {
    for (int p = 0; !isEmpty() && p < planes().length; p++) {
      out.asDoubleBuffer().put(planes()[p]);
      out.position(out.position() + width * Double.BYTES);
    }
  }

  public void readPlanes(ByteBuffer in) {
    for (int p = 0; !isEmpty() && p < planes().length; p++) {
      in.asDoubleBuffer().get(planes()[p]);
      in.position(in.position() + width * Double.BYTES);
    }
  }

  /**
   * Merges one statistic's folds over all ranks, laid end to end as one long vector.
   *
   * @param totals have the merged shapes, alike on every rank, and get the merged planes
   * @param own this rank's part of each total, or null where it has none
   */
  public static void allReduce(
      Communicator comm, List<FoldState> totals, List<@Nullable FoldState> own) {
    Folding folding = totals.get(0).statistic.folding;
    double[][] all =
        folding.emptyPlanes(Math.toIntExact(totals.stream().mapToLong(total -> total.width).sum()));
    for (int g = 0, at = 0; g < totals.size(); at += totals.get(g++).width) {
      FoldState part = own.get(g);
      for (int p = 0; part != null && !part.isEmpty() && p < all.length; p++) {
        System.arraycopy(part.planes()[p], 0, all[p], at, part.width);
      }
    }
    folding.allReduce(comm, all);
    int at = 0;
    for (FoldState total : totals) {
      int from = at;
      at += total.width;
      total.planes =
          totals.size() == 1
              ? all
              : Arrays.stream(all)
                  .map(plane -> Arrays.copyOfRange(plane, from, from + total.width))
                  .toArray(double[][]::new);
    }
  }

  private void count(long vectors, int length) {
    if (vectors == 0) {
      return;
    }
    if (count > 0 && length != width) {
      throw new IllegalArgumentException(
          "%s found vectors of lengths %d and %d in one group. Pad them, filter by size, or group by size too."
              .formatted(
                  statistic.functionName(), Math.min(width, length), Math.max(width, length)));
    }
    if (length > MAX_WIDTH) {
      throw new IllegalArgumentException(
          "%s found a vector of length %d, and the limit is %d. Aggregate it in slices."
              .formatted(statistic.functionName(), length, MAX_WIDTH));
    }
    width = length;
    count += vectors;
  }

  private double[][] planes() {
    if (planes == null) {
      planes = statistic.folding.emptyPlanes(width);
    }
    return planes;
  }
}
