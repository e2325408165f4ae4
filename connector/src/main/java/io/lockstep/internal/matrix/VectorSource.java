package io.lockstep.internal.matrix;

import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.internal.catalyst.Columns;
import io.lockstep.internal.catalyst.Numbers;
import io.lockstep.internal.resident.PartitionLoader;
import io.lockstep.internal.resident.RowReader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** The vectors in a DataFrame, with their columns and types checked. Nothing has been read yet. */
public final class VectorSource {
  final String name;
  final Dataset<Row> selected;
  final RowReader<InternalRow> reader;

  /** The width if there turn out to be no rows. */
  final int declaredWidth;

  /** The id column, which is the last of the selected ones. */
  final @Nullable StructField id;

  /** The label columns, as doubles, which are selected just before the id. */
  final List<String> labels;

  private final boolean skipsNulls;

  private final Dataset<?> data;
  private final List<Column> columns;

  private VectorSource(
      String name,
      Dataset<?> data,
      List<Column> columns,
      RowReader<InternalRow> reader,
      int declaredWidth,
      @Nullable StructField id,
      List<String> labels,
      boolean skipsNulls) {
    this.name = name;
    this.data = data;
    this.columns = columns;
    this.selected = data.select(columns.toArray(Column[]::new));
    this.id = id;
    this.labels = labels;
    this.skipsNulls = skipsNulls;
    this.reader = reader;
    this.declaredWidth = declaredWidth;
  }

  public static VectorSource ofColumn(Dataset<?> data, String column) {
    Column found = Columns.find(data, column);
    var type = data.select(found).schema().fields()[0].dataType();
    Optional<RowReader<InternalRow>> reader = Optional.empty();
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
        null,
        List.of(),
        true);
  }

  /** The same vectors, each with its value in a column of any type. */
  public VectorSource withId(String column) {
    Column found = Columns.find(data, column);
    List<Column> all = new ArrayList<>(columns);
    all.add(found);
    return new VectorSource(
        name,
        data,
        all,
        reader,
        declaredWidth,
        data.select(found).schema().fields()[0],
        labels,
        skipsNulls);
  }

  /** The same vectors, which have no id yet, each with its values in some numeric columns. */
  public VectorSource withLabels(List<String> names) {
    List<Column> all = new ArrayList<>(columns);
    for (String label : names) {
      Column found = Columns.find(data, label);
      getter(label, data.select(found).schema().fields()[0]);
      all.add(found.cast(DataTypes.DoubleType));
    }
    return new VectorSource(
        name, data, all, reader, declaredWidth, null, List.copyOf(names), skipsNulls);
  }

  /** The same vectors, of which a null one is an error. */
  public VectorSource refusingNulls() {
    return new VectorSource(name, data, columns, reader, declaredWidth, id, labels, false);
  }

  /** The source's rows that are not skipped, with the vector as an {@code ml.linalg.Vector}. */
  Dataset<Row> withMlVectors(String column) {
    List<Column> own = columns.subList(0, firstLabel());
    Column vector = own.get(0);
    Dataset<?> kept = skipsNulls ? data.filter(vector.isNotNull()) : data;
    if (reader instanceof FieldsReader) {
      vector = functions.array(own.toArray(Column[]::new));
    }
    if (!(reader instanceof MlVectorReader)) {
      vector = org.apache.spark.ml.functions.array_to_vector(vector.cast("array<double>"));
    } else if (column.equals(name)) {
      return kept.toDF();
    }
    return kept.withColumn(column, vector);
  }

  PartitionLoader<InternalRow> loader(String origin, boolean unordered) {
    return new PartitionLoader<>(
        name,
        "matrix " + name,
        origin,
        reader,
        id == null ? null : new RowFields.Id(columns.size() - 1, id),
        labels.isEmpty() ? null : new RowFields.Labels(firstLabel(), new double[labels.size()]),
        skipsNulls,
        false,
        unordered);
  }

  /** Where the labels begin among the selected columns, and so where the vector ends. */
  private int firstLabel() {
    return columns.size() - labels.size() - (id == null ? 0 : 1);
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
      getters.add(getter(columns.get(getters.size()), field));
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
        null,
        List.of(),
        true);
  }

  private static Numbers.Getter getter(String name, StructField field) {
    return Numbers.getter(field.dataType())
        .orElseThrow(
            () ->
                new LockstepException(
                    "Column '%s' has type %s, which is not a number. Cast it, or leave it out."
                        .formatted(name, field.dataType().simpleString())));
  }
}
