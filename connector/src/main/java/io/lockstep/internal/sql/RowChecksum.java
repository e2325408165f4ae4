package io.lockstep.internal.sql;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.MapData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;

/**
 * Hashes what an aggregation reads of a row. The sum over a group's rows is the same in any order,
 * and so tells whether a second read gave the group the same rows.
 *
 * <p>Of an array it takes the length and a few elements, which costs little beside folding it. It
 * takes them all where the plan declares that its values may change. Doubles count as floats,
 * because an aggregate in the input rounds differently from one run to the next.
 */
final class RowChecksum {
  private interface Hash {
    long of(SpecializedGetters values, int index);
  }

  private static final long ODD = 0x9e3779b97f4a7c15L;

  private final boolean everyElement;
  private final int[] ordinals;
  private final Hash[] hashes;

  RowChecksum(Aggregation aggregation) {
    everyElement = !aggregation.deterministic();
    List<Attribute> columns = aggregation.columns();
    ordinals =
        IntStream.range(0, columns.size()).filter(i -> aggregation.reads(columns.get(i))).toArray();
    hashes =
        Arrays.stream(ordinals).mapToObj(i -> hash(columns.get(i).dataType())).toArray(Hash[]::new);
  }

  /** 32 bits with a sign, so that Spark's {@code sum} of them does not overflow. */
  int of(InternalRow row) {
    long hash = 1;
    for (int i = 0; i < ordinals.length; i++) hash = mix(hash, hashes[i], row, ordinals[i]);
    return (int) ((hash * ODD) >> 32);
  }

  private static long mix(long hash, Hash next, SpecializedGetters values, int index) {
    long mixed = (hash + (values.isNullAt(index) ? ODD : next.of(values, index))) * ODD;
    return mixed ^ (mixed >>> 29);
  }

  private Hash hash(DataType type) {
    if (type instanceof UserDefinedType<?> user) {
      return hash(user.sqlType());
    }
    if (type instanceof ArrayType array) {
      Hash element = hash(array.elementType());
      return (values, i) -> elements(values.getArray(i), element);
    }
    if (type instanceof MapType map) {
      Hash key = hash(map.keyType());
      Hash value = hash(map.valueType());
      return (values, i) -> {
        MapData entries = values.getMap(i);
        return elements(entries.keyArray(), key) * ODD + elements(entries.valueArray(), value);
      };
    }
    if (type instanceof StructType struct) {
      Hash[] fields =
          Arrays.stream(struct.fields()).map(field -> hash(field.dataType())).toArray(Hash[]::new);
      return (values, i) -> {
        InternalRow row = values.getStruct(i, fields.length);
        long hash = 1;
        for (int f = 0; f < fields.length; f++) hash = mix(hash, fields[f], row, f);
        return hash;
      };
    }
    return scalar(type);
  }

  private static Hash scalar(DataType type) {
    if (type.equals(DataTypes.DoubleType)) {
      return (values, i) -> Float.floatToIntBits((float) values.getDouble(i));
    }
    if (type.equals(DataTypes.FloatType)) {
      return (values, i) -> Float.floatToIntBits(values.getFloat(i));
    }
    if (type.equals(DataTypes.LongType)) {
      return SpecializedGetters::getLong;
    }
    if (type.equals(DataTypes.IntegerType)) {
      return SpecializedGetters::getInt;
    }
    return (values, i) -> {
      Object value = values.get(i, type);
      if (value instanceof byte[] bytes) {
        return Arrays.hashCode(bytes);
      }
      // The other classes, such as a variant's, may hash by identity.
      return value instanceof Comparable ? value.hashCode() : 0;
    };
  }

  private long elements(ArrayData array, Hash element) {
    int length = array.numElements();
    int step = everyElement ? 1 : Math.max(1, (length - 1) / 2);
    long hash = length;
    for (int i = 0; i < length; i += step) hash = mix(hash, element, array, i);
    return hash;
  }
}
