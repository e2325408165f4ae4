package io.lockstep.internal.catalyst;

import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.internal.vector.Span;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.codegen.UnsafeRowWriter;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** A vector's elements as Spark's internal rows, on the way in and on the way out. */
public final class IndexedRows {
  public static final String INDEX = "index";
  public static final String VALUE = "value";

  /** Rows of values of these types and, if one was asked for, a {@code long} index. */
  public record Source(RDD<InternalRow> rows, List<DataType> types, SourceOrder order) {}

  private IndexedRows() {}

  public static Source read(Dataset<?> data, List<String> columns, @Nullable String indexColumn) {
    List<DataType> types = new ArrayList<>();
    List<Column> selected = new ArrayList<>();
    for (String column : columns) {
      Column values = Columns.find(data, column);
      DataType type = elementType(column, data.select(values).schema().fields()[0].dataType());
      types.add(type);
      selected.add(values.cast(sqlType(type)));
    }
    if (indexColumn != null) {
      Column indices = Columns.find(data, indexColumn);
      var indexType = data.select(indices).schema().fields()[0].dataType();
      if (!List.of("long", "integer", "short", "byte").contains(indexType.typeName())) {
        throw new LockstepException(
            "Column '%s' holds %s, and indices must be integers. Cast it to long."
                .formatted(indexColumn, indexType.simpleString()));
      }
      selected.add(indices.cast(DataTypes.LongType));
    }
    Dataset<Row> read = data.select(selected.toArray(Column[]::new));
    RDD<InternalRow> rows = Datasets.rows(read);
    return new Source(rows, types, SourceOrder.of(read, rows));
  }

  /** Smaller integers and booleans become ints, and decimals become doubles. */
  private static DataType elementType(String column, org.apache.spark.sql.types.DataType sql) {
    if (!(sql instanceof NumericType) && !sql.equals(DataTypes.BooleanType)) {
      throw new LockstepException(
          "Column '%s' holds %s, and a vector needs one number in each row. Cast it, or load arrays as a matrix."
              .formatted(column, sql.simpleString()));
    }
    return switch (sql.typeName()) {
      case "float" -> DataType.FLOAT32;
      case "long" -> DataType.INT64;
      case "integer", "short", "byte", "boolean" -> DataType.INT32;
      default -> DataType.FLOAT64;
    };
  }

  /** The bits of a source row's value. */
  public static long word(InternalRow row, int field, DataType type) {
    return switch (type) {
      case FLOAT64 -> Double.doubleToLongBits(row.getDouble(field));
      case FLOAT32 -> Float.floatToIntBits(row.getFloat(field));
      case INT32 -> row.getInt(field);
      default -> row.getLong(field);
    };
  }

  public static StructType schema(DataType type) {
    return new StructType().add(INDEX, DataTypes.LongType, false).add(VALUE, sqlType(type), false);
  }

  /** A primitive array's elements with their indices. Each row is valid until the next. */
  public static Iterator<InternalRow> write(Span indices, Object array) {
    var writer = new UnsafeRowWriter(2);
    writer.resetRowWriter();
    return IntStream.range(0, Array.getLength(array))
        .<InternalRow>mapToObj(
            i -> {
              writer.write(0, indices.at(i));
              if (array instanceof double[] values) {
                writer.write(1, values[i]);
              } else if (array instanceof float[] values) {
                writer.write(1, values[i]);
              } else if (array instanceof long[] values) {
                writer.write(1, values[i]);
              } else {
                writer.write(1, ((int[]) array)[i]);
              }
              return writer.getRow();
            })
        .iterator();
  }

  public static org.apache.spark.sql.types.DataType sqlType(DataType type) {
    return switch (type) {
      case FLOAT64 -> DataTypes.DoubleType;
      case FLOAT32 -> DataTypes.FloatType;
      case INT32 -> DataTypes.IntegerType;
      default -> DataTypes.LongType;
    };
  }
}
