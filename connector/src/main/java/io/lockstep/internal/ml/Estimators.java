package io.lockstep.internal.ml;

import io.lockstep.internal.catalyst.Columns;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.param.shared.HasWeightCol;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** What the estimators do alike with their parameters, labels and weights. */
public final class Estimators {
  /** These tune how MLlib moves and keeps the rows, and leave the model as it is. */
  private static final Set<String> HINTS =
      Set.of("aggregationDepth", "intermediateStorageLevel", "maxBlockSizeInMB");

  private Estimators() {}

  /**
   * Refuses any other parameter that is no hint and not at its default. A list of those that are
   * refused would miss the ones that a later Spark adds.
   */
  public static void allowOnly(Params estimator, Set<String> supported) {
    for (Param<?> param : estimator.params()) {
      if (!supported.contains(param.name())
          && !HINTS.contains(param.name())
          && estimator.isSet(param)
          && !estimator.get(param).equals(estimator.getDefault(param))) {
        throw new UnsupportedParamException(
            "Lockstep's %s does not support %s%s. Leave that parameter unset to train on the ranks."
                .formatted(
                    estimator.getClass().getSimpleName(),
                    param.name(),
                    estimator.get(param).get() instanceof String value ? " = " + value : ""));
      }
    }
  }

  public static @Nullable String weightColumn(HasWeightCol estimator) {
    return estimator.isDefined(estimator.weightCol()) && !estimator.getWeightCol().isEmpty()
        ? estimator.getWeightCol()
        : null;
  }

  /** These columns, and the weights if there are any. */
  public static List<String> withWeights(HasWeightCol estimator, String... columns) {
    return Stream.concat(Arrays.stream(columns), Stream.ofNullable(weightColumn(estimator)))
        .toList();
  }

  /** Casts these columns to doubles, as MLlib does with labels and weights. */
  public static Dataset<Row> withDoubles(Dataset<?> data, List<String> columns) {
    Dataset<Row> result = data.toDF();
    for (StructField field : data.schema().fields()) {
      if (columns.contains(field.name()) && !field.dataType().equals(DataTypes.DoubleType)) {
        Column doubles = Columns.find(result, field.name()).cast(DataTypes.DoubleType);
        result = result.withColumn(field.name(), doubles.as(field.name(), field.metadata()));
      }
    }
    return result;
  }
}
