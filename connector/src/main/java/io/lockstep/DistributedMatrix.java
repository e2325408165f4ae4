package io.lockstep;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.ColumnKernels.Measure;
import io.lockstep.core.internal.block.Triangle;
import io.lockstep.internal.RowOrder;
import io.lockstep.internal.Session;
import io.lockstep.internal.matrix.MatrixFacade;
import io.lockstep.internal.matrix.MatrixHandle;
import io.lockstep.internal.matrix.RankMatrix;
import io.lockstep.internal.matrix.StoredMatrix;
import io.lockstep.internal.matrix.VectorSource;
import io.lockstep.internal.vector.Vectors;
import java.io.Serializable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * A matrix whose rows stay on the ranks, on their GPUs under {@code nccl}, until it is closed. Each
 * operation is one barrier stage, and computes in double. Rows that are lost with an executor are
 * loaded again from the DataFrame; if its order is not fixed, they may then have other indices.
 * Immutable and thread-safe.
 *
 * <p>A function passed to {@link Lockstep#run} may capture a matrix. There the operations start no
 * stage: they are collectives, which every rank must call in the same order, and the vectors and
 * matrices that they make are freed when the function returns.
 */
public final class DistributedMatrix extends MatrixFacade implements AutoCloseable, Serializable {
  private static final long serialVersionUID = 1L;

  private DistributedMatrix(MatrixHandle handle) {
    super(handle);
  }

  static DistributedMatrix load(Session session, VectorSource source) {
    return new DistributedMatrix(StoredMatrix.load(session, source));
  }

  /** The number of rows, without the null ones. */
  public long rowCount() {
    return handle.info().rows();
  }

  /** The number of columns; 0 for a column of vectors that has no rows. */
  public int columnCount() {
    return handle.info().width();
  }

  /** How the elements are stored: {@code FLOAT32} or {@code FLOAT64}. */
  public DataType type() {
    return handle.info().type();
  }

  /**
   * One of the label columns of {@link Lockstep#labeledMatrix}, as a new vector of doubles. Each is
   * on the rank that holds its row, and a null is NaN.
   */
  public DistributedVector labels(String column) {
    return handle.labels(handle.info().labelIndex(column));
  }

  /** All the figures for each column, in one stage. */
  public ColumnStatistics columnStatistics() {
    return measure(Measure.ALL);
  }

  /** The sum of each column. */
  public double[] columnSums() {
    return measure(Measure.SUMS).sums();
  }

  /** The mean of each column. */
  public double[] columnMeans() {
    return measure(Measure.SUMS).means();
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

  /**
   * This matrix times a vector with an element for each column. The result has a double for each
   * row, on the rank that holds the row.
   */
  public DistributedVector times(double[] x) {
    handle.info().checkOnePerColumn(x.length);
    return handle.times(x.clone());
  }

  /** As {@link #times(double[])}. Every rank gathers the whole vector, unless it is replicated. */
  public DistributedVector times(DistributedVector x) {
    handle.info().checkOnePerColumn(x.length());
    RowOrder.byIndex("the columns of " + handle.info().description())
        .checkPairsWith(Vectors.order(x));
    return handle.times(doubles(x));
  }

  /**
   * This matrix times a small one, which has a row for each column here and at most 2^24 cells. The
   * result is dense, holds doubles, keeps the ids and labels, and must be closed too.
   */
  public DistributedMatrix times(double[][] factor) {
    double[] columns = handle.info().columnsOf(factor);
    return new DistributedMatrix(handle.times(columns, factor.length == 0 ? 0 : factor[0].length));
  }

  /**
   * The transpose times a vector with an element for each row, in any layout. The result has a
   * double for each column, and is replicated. Unless the source's order is {@linkplain
   * Lockstep#vectors fixed}, take the vector from {@link #labels}, and not from a load of its own.
   */
  public DistributedVector transposeTimes(DistributedVector y) {
    checkOnePerRow(y);
    return handle.transposeTimes(doubles(y));
  }

  /** The transpose times the matrix, for at most 4,096 columns. */
  public double[][] gram() {
    return square("gram", RankMatrix::gram);
  }

  /**
   * The sample covariance of each pair of columns, which divides by n - 1, for at most 4,096
   * columns. Large means cost it no accuracy. With fewer than two rows it is NaN.
   */
  public double[][] covariance() {
    return square("covariance", RankMatrix::covariance);
  }

  /**
   * Pearson's correlation of each pair of columns, for at most 4,096 columns. It is NaN wherever
   * one of the two is constant.
   */
  public double[][] correlation() {
    return square("correlation", RankMatrix::correlation);
  }

  /**
   * A copy of the rows, with one partition on each rank's executor, that outlives this matrix. Its
   * columns are the id, or {@code index} if there is none, and the row. Rows are {@code
   * ml.linalg.Vector}s if they were loaded as such, and otherwise arrays.
   */
  public Dataset<Row> toDataFrame() {
    return handle.toDataFrame();
  }

  /**
   * As {@link #toDataFrame()}, with a vector's elements, as doubles, in place of the rows. This
   * gives a row-wise result, such as that of {@link #times(double[])}, its ids back.
   */
  public Dataset<Row> toDataFrame(String column, DistributedVector values) {
    checkOnePerRow(values);
    return handle.toDataFrame(column, doubles(values));
  }

  /** Inside {@link Lockstep#run}: the rows that this rank holds. It is no collective. */
  public MatrixBlock block() {
    return handle.block();
  }

  /**
   * Frees the rows on every executor. Closing twice is harmless. A rank's function cannot close a
   * matrix that it captured: there this does nothing.
   */
  @Override
  public void close() {
    handle.close();
  }

  private void checkOnePerRow(DistributedVector vector) {
    handle.info().checkOnePerRow(vector.length());
    handle.order().checkPairsWith(Vectors.order(vector));
  }

  private ColumnStatistics measure(Measure measure) {
    return new ColumnStatistics(handle.reduce("column statistics", rows -> rows.measure(measure)));
  }

  private double[][] square(String what, MatrixHandle.Reduction<Triangle> reduction) {
    handle.info().checkSquareFits();
    return handle.reduce(what, reduction).toSquare();
  }

  private static DistributedVector doubles(DistributedVector vector) {
    return vector.type() == DataType.FLOAT64 ? vector : vector.cast(DataType.FLOAT64);
  }
}
