package io.lockstep.internal.sql;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.internal.catalyst.MlVector;
import io.lockstep.internal.catalyst.Numbers;
import io.lockstep.internal.sql.fold.FoldState;
import io.lockstep.internal.sql.fold.Statistic;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/**
 * Passes between Catalyst's values and one aggregate's folds. It keeps scratch: not thread-safe.
 */
final class VectorReader {
  private final Statistic statistic;
  private final Dialect dialect;
  private final org.apache.spark.sql.types.DataType element;
  private final Numbers.Getter getter;
  private double[] values = {};
  private float[] floats = {};
  private int[] indices = {};

  VectorReader(Statistic statistic, Dialect dialect, org.apache.spark.sql.types.DataType input) {
    this.statistic = statistic;
    this.dialect = dialect;
    element = input instanceof ArrayType array ? array.elementType() : DataTypes.DoubleType;
    // The type of a bare NULL has no getter, and no value to get.
    getter = Numbers.getter(element).orElse((from, index) -> Double.NaN);
  }

  static boolean accepts(org.apache.spark.sql.types.DataType type) {
    return type instanceof ArrayType array
        ? Numbers.getter(array.elementType()).isPresent()
            || array.elementType().equals(DataTypes.NullType)
        : type.equals(SQLDataTypes.VectorType()) || type.equals(DataTypes.NullType);
  }

  static int width(Object vector) {
    return vector instanceof ArrayData array
        ? array.numElements()
        : new MlVector((InternalRow) vector).size();
  }

  void add(Object vector, FoldState fold) {
    if (vector instanceof ArrayData array) {
      addArray(array, fold);
      return;
    }
    var ml = new MlVector((InternalRow) vector);
    ArrayData stored = ml.values();
    int entries = stored.numElements();
    if (ml.isSparse()) {
      Elements.read(Numbers.elements(ml.indices(), DataType.INT32), indices(entries));
      fold.addSparse(ml.size(), indices, pieces(stored).read(0, entries), entries);
    } else {
      fold.addDense(entries, pieces(stored));
    }
  }

  @Nullable ArrayData result(FoldState fold) {
    double[] result = dialect == Dialect.CELLS ? fold.state() : fold.result();
    if (result == null) {
      return null;
    }
    if (dialect != Dialect.SPARK || !element.equals(DataTypes.FloatType)) {
      return UnsafeArrayData.fromPrimitiveArray(result);
    }
    float[] narrow = new float[result.length];
    for (int i = 0; i < narrow.length; i++) narrow[i] = (float) result[i];
    return UnsafeArrayData.fromPrimitiveArray(narrow);
  }

  private void addArray(ArrayData array, FoldState fold) {
    int gap = Numbers.firstNull(array);
    if (gap < 0) {
      fold.addDense(array.numElements(), pieces(array));
    } else if (dialect == Dialect.CELLS) {
      addCells(array, fold);
    } else if (dialect == Dialect.LOCKSTEP) {
      throw new IllegalArgumentException(
          "%s found a null at index %d of a vector. Fill such nulls, with transform and coalesce for example, or filter those rows out."
              .formatted(statistic.functionName(), gap));
    }
  }

  private void addCells(ArrayData array, FoldState fold) {
    int length = array.numElements();
    int entries = 0;
    for (int i = 0; i < length; i++) {
      if (!array.isNullAt(i)) {
        indices(length)[entries] = i;
        values(length)[entries++] = getter.get(array, i);
      }
    }
    fold.addSparse(length, indices, values, entries);
  }

  /** Each piece is copied to {@link #values}, where the JIT can vectorize loops over it. */
  private FoldState.Pieces pieces(ArrayData array) {
    if (element.equals(DataTypes.DoubleType)) {
      Region all = Numbers.elements(array, DataType.FLOAT64);
      return (at, count) -> Elements.read(all.slice(at, count), values(count));
    }
    if (element.equals(DataTypes.FloatType)) {
      Region all = Numbers.elements(array, DataType.FLOAT32);
      return (at, count) -> widen(all.slice(at, count), count);
    }
    return (at, count) -> {
      double[] into = values(count);
      for (int i = 0; i < count; i++) into[i] = getter.get(array, at + i);
      return into;
    };
  }

  private double[] widen(Region piece, int count) {
    float[] narrow = floats.length < count ? new float[count] : floats;
    floats = Elements.read(piece, narrow);
    double[] into = values(count);
    for (int i = 0; i < count; i++) into[i] = narrow[i];
    return into;
  }

  private double[] values(int length) {
    if (values.length < length) {
      values = new double[length];
    }
    return values;
  }

  private int[] indices(int length) {
    if (indices.length < length) {
      indices = new int[length];
    }
    return indices;
  }
}
