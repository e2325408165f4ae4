package io.lockstep.internal.matrix;

import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.internal.catalyst.Columns;
import io.lockstep.internal.catalyst.Numbers;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** The vectors in a DataFrame, with their columns and types checked. Nothing has been read yet. */
public final class VectorSource {
  final String name;
  final Dataset<Row> selected;
  final RowReader reader;

  /** The width if there turn out to be no rows. */
  final int declaredWidth;

  /** The id column, which is the last of the selected ones. */
  final @Nullable StructField id;

  private final Dataset<?> data;
  private final List<Column> columns;

  private VectorSource(
      String name,
      Dataset<?> data,
      List<Column> columns,
      RowReader reader,
      int declaredWidth,
      @Nullable StructField id) {
    this.name = name;
    this.data = data;
    this.columns = columns;
    this.selected = data.select(columns.toArray(Column[]::new));
    this.id = id;
    this.reader = reader;
    this.declaredWidth = declaredWidth;
  }

  public static VectorSource ofColumn(Dataset<?> data, String column) {
    Column found = Columns.find(data, column);
    var type = data.select(found).schema().fields()[0].dataType();
    Optional<RowReader> reader = Optional.empty();
    if (type.equals(SQLDataTypes.VectorType())) {
      reader = Optional.of(new MlVectorReader());
    } else if (type instanceof ArrayType array) {
      reader =
          Numbers.getter(array.elementType())
              .map(getter -> new ArrayReader(column, array.elementType(), getter));
    }
    String cure =
        Numbers.getter(type).isPresent()
            ? "Pass plain numeric columns as a list."
            : "Cast or convert it first.";
    return new VectorSource(
        column,
        data,
        List.of(found),
        reader.orElseThrow(
            () ->
                new LockstepException(
                    "Column '%s' has type %s, but a matrix needs an array of numbers or an ml.linalg.Vector. %s"
                        .formatted(column, type.simpleString(), cure))),
        0,
        null);
  }

  /** The same vectors, each with its value in a column of any type. */
  public VectorSource withId(String column) {
    Column found = Columns.find(data, column);
    List<Column> all = new ArrayList<>(columns);
    all.add(found);
    return new VectorSource(
        name, data, all, reader, declaredWidth, data.select(found).schema().fields()[0]);
  }

  public static VectorSource ofColumns(Dataset<?> data, List<String> columns) {
    return ofFields(data, columns, FieldsReader.Nulls.REFUSED);
  }

  static VectorSource ofFields(Dataset<?> data, List<String> columns, FieldsReader.Nulls nulls) {
    if (columns.isEmpty()) {
      throw new LockstepException(
          "The list of columns is empty. Name at least one numeric column.");
    }
    List<Column> found = columns.stream().map(name -> Columns.find(data, name)).toList();
    StructField[] fields = data.select(found.toArray(Column[]::new)).schema().fields();
    List<Numbers.Getter> getters = new ArrayList<>();
    for (StructField field : fields) {
      String name = columns.get(getters.size());
      getters.add(
          Numbers.getter(field.dataType())
              .orElseThrow(
                  () ->
                      new LockstepException(
                          "Column '%s' has type %s, which is not a number. Cast it, or leave it out."
                              .formatted(name, field.dataType().simpleString()))));
    }
    boolean floats =
        Arrays.stream(fields).allMatch(field -> field.dataType().equals(DataTypes.FloatType));
    return new VectorSource(
        columns.size() == 1
            ? columns.get(0)
            : columns.get(0) + " to " + columns.get(columns.size() - 1),
        data,
        found,
        new FieldsReader(columns, getters, floats ? DataType.FLOAT32 : DataType.FLOAT64, nulls),
        columns.size(),
        null);
  }
}
