package io.lockstep.internal.matrix;

import io.lockstep.DistributedVector;
import io.lockstep.core.DataType;
import io.lockstep.core.internal.block.SecondMoments;
import io.lockstep.core.internal.util.CallSite;
import io.lockstep.internal.resident.Shape;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * What a matrix is, wherever its rows are.
 *
 * @param name the source column, as errors call it
 * @param origin the user's line that made it
 * @param column the rows, as a DataFrame holds them
 * @param id the column that tells the rows apart, if the user named one
 * @param labels the numeric columns that were loaded beside the rows
 */
public record MatrixInfo(
    String name,
    String origin,
    long rows,
    int width,
    DataType type,
    StructField column,
    @Nullable StructField id,
    List<String> labels)
    implements Serializable {
  /** A factor goes to every rank in the stage's closure, and is then 128 MiB. */
  private static final long MAX_FACTOR_CELLS = 1 << 24;

  static MatrixInfo of(VectorSource source, String origin, Shape shape) {
    DataType type = source.reader.type();
    StructField first = source.selected.schema().fields()[0];
    String column = source.reader instanceof FieldsReader ? "features" : first.name();
    return new MatrixInfo(
        source.name,
        origin,
        shape.rows(),
        shape.rows() == 0 ? source.declaredWidth : shape.width(),
        type,
        field(column, source.reader instanceof MlVectorReader, type),
        source.id,
        source.labels);
  }

  static String describe(String name, String origin) {
    return "the matrix '%s' from %s".formatted(name, origin);
  }

  public String description() {
    return describe(name, origin);
  }

  boolean holdsMlVectors() {
    return column.dataType().equals(SQLDataTypes.VectorType());
  }

  /** The product with a factor of {@code count} columns. */
  public MatrixInfo times(int count) {
    return new MatrixInfo(
        name,
        CallSite.find(),
        rows,
        count,
        DataType.FLOAT64,
        field(column.name(), holdsMlVectors(), DataType.FLOAT64),
        id,
        labels);
  }

  /** A matrix of the same shape and type, which the user's present line asks for. */
  public MatrixInfo derived() {
    return new MatrixInfo(name, CallSite.find(), rows, width, type, column, id, labels);
  }

  /** The first column of its DataFrames. */
  public StructField key() {
    return id != null ? id : DataTypes.createStructField("index", DataTypes.LongType, false);
  }

  MatrixInfo withRows(long count) {
    return new MatrixInfo(name, origin, count, width, type, column, id, labels);
  }

  /** The id, or else the row's index, and then the given columns. */
  StructType schemaWith(List<StructField> columns) {
    var schema = new StructType().add(key());
    for (StructField each : columns) schema = schema.add(each);
    return schema;
  }

  /** The position of a label column. */
  public int labelIndex(String label) {
    if (!labels.contains(label)) {
      throw new IllegalArgumentException(
          "There is no label column '%s' in %s, which has %s. Name it when you call labeledMatrix."
              .formatted(label, description(), labels.isEmpty() ? "none" : labels));
    }
    return labels.indexOf(label);
  }

  public void checkOnePerColumn(long length) {

    if (!fitsColumns(length)) {
      throw new IllegalArgumentException(
          "Cannot multiply %s, which has %,d columns, by an operand of length %,d. Pass one with an entry for each column."
              .formatted(description(), width, length));
    }
  }

  /** A checked copy of a row that is compared with these, or taken from them. */
  public double[] point(double[] values) {
    if (!fitsColumns(values.length)) {
      throw new IllegalArgumentException(
          "The array has length %,d, but %s has %,d columns. Pass one with an entry for each column."
              .formatted(values.length, description(), width));
    }
    return values.clone();
  }

  public void checkHasColumns(String figure) {
    if (width == 0 && rows > 0) {
      throw new IllegalArgumentException(
          "The rows of %s are empty, and so have no %s. Check columnCount first."
              .formatted(description(), figure));
    }
  }

  /** Refuses a name for a result's column that the id has already. */
  public void checkNameIsFree(String column) {
    if (key().name().equalsIgnoreCase(column)) {
      throw new IllegalArgumentException(
          "The result would have two columns called '%s', since the rows of %s are named by one. Rename either."
              .formatted(column, description()));
    }
  }

  public void checkTransposeTimes(MatrixInfo right) {
    if (rows != right.rows) {
      throw new IllegalArgumentException(
          "Cannot pair %s, which has %,d rows, with %s, which has %,d. Pass a matrix with a row for each row."
              .formatted(description(), rows, right.description(), right.rows));
    }
    if ((long) width * right.width > MAX_FACTOR_CELLS) {
      throw new IllegalArgumentException(
          "The product would have %,d x %,d cells, and the limit is %,d. Multiply by a few columns at a time."
              .formatted(width, right.width, MAX_FACTOR_CELLS));
    }
  }

  public void checkOnePerRow(DistributedVector vector) {
    long length = vector.length();
    if (length != rows) {
      throw new IllegalArgumentException(
          "The vector has length %,d, but %s has %,d rows. Pass one with an element for each row; null rows were skipped at the load. This one is %s."
              .formatted(length, description(), rows, vector));
    }
  }

  public void checkSquareFits() {
    if (width > SecondMoments.MAX_WIDTH) {
      throw new IllegalArgumentException(
          "Gram, covariance and correlation take at most %,d columns, and %s has %,d. Select fewer, or iterate with times and transposeTimes."
              .formatted(SecondMoments.MAX_WIDTH, description(), width));
    }
  }

  /** A checked copy of a factor, column after column. */
  public double[] columnsOf(double[][] factor) {
    checkOnePerColumn(factor.length);
    int count = factor.length == 0 ? 0 : factor[0].length;
    if ((long) factor.length * count > MAX_FACTOR_CELLS) {
      throw new IllegalArgumentException(
          "The factor has %,d x %,d cells, and the limit is %,d. Multiply by a few of its columns at a time."
              .formatted(factor.length, count, MAX_FACTOR_CELLS));
    }
    double[] columns = new double[factor.length * count];
    for (int i = 0; i < factor.length; i++) {
      if (factor[i].length != count) {
        throw new IllegalArgumentException(
            "The factor's row 0 has length %d, and its row %d has length %d. Make them equal."
                .formatted(count, i, factor[i].length));
      }
      for (int j = 0; j < count; j++) columns[j * factor.length + i] = factor[i][j];
    }
    return columns;
  }

  /** A column of vectors that has no rows has no width either, and so fits any vector. */
  private boolean fitsColumns(long length) {
    return length == width || (rows == 0 && width == 0);
  }

  private static StructField field(String name, boolean mlVector, DataType type) {
    var element = type == DataType.FLOAT32 ? DataTypes.FloatType : DataTypes.DoubleType;
    return DataTypes.createStructField(
        name,
        mlVector ? SQLDataTypes.VectorType() : DataTypes.createArrayType(element, false),
        false);
  }
}
