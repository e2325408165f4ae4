package io.lockstep;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.ColumnKernels.Measure;
import io.lockstep.internal.Session;
import io.lockstep.internal.matrix.LoadedMatrix;
import io.lockstep.internal.matrix.VectorSource;

/**
 * A matrix whose rows stay on the ranks, on their GPUs under {@code nccl}, until it is closed. Each
 * reduction is one barrier stage. Rows that are lost with an executor are loaded again from the
 * DataFrame. Immutable and thread-safe.
 */
public final class DistributedMatrix implements AutoCloseable {
  private final LoadedMatrix loaded;

  private DistributedMatrix(LoadedMatrix loaded) {
    this.loaded = loaded;
  }

  static DistributedMatrix load(Session session, VectorSource source) {
    return new DistributedMatrix(LoadedMatrix.load(session, source));
  }

  /** The number of rows, without the null ones. */
  public long rowCount() {
    return loaded.shape().rows();
  }

  /** The number of columns; 0 for a column of vectors that has no rows. */
  public int columnCount() {
    return loaded.shape().width();
  }

  /** How the elements are stored: {@code FLOAT32} or {@code FLOAT64}. */
  public DataType type() {
    return loaded.type();
  }

  /** All the figures for each column, in one stage. */
  public ColumnStatistics columnStatistics() {
    return new ColumnStatistics(loaded.measure(Measure.ALL));
  }

  /** The sum of each column. */
  public double[] columnSums() {
    return new ColumnStatistics(loaded.measure(Measure.SUMS)).sums();
  }

  /** The mean of each column. */
  public double[] columnMeans() {
    return new ColumnStatistics(loaded.measure(Measure.SUMS)).means();
  }

  /** The sample standard deviation of each column. */
  public double[] columnStandardDeviations() {
    return columnStatistics().standardDeviations();
  }

  /** The least value of each column. */
  public double[] columnMinima() {
    return columnStatistics().minima();
  }

  /** The greatest value of each column. */
  public double[] columnMaxima() {
    return columnStatistics().maxima();
  }

  /** Frees the rows on every executor. Closing twice is harmless. */
  @Override
  public void close() {
    loaded.close();
  }
}
