package io.lockstep.internal.ml;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.param.shared.HasWeightCol;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** What the estimators do alike with their parameters and schemas. */
public final class Estimators {
  private Estimators() {}

  /**
   * Refuses any other parameter that is not at its default. A list of those that are refused would
   * miss the ones that a later Spark adds.
   */
  public static void allowOnly(Params estimator, Set<String> supported) {
    for (Param<?> param : estimator.params()) {
      if (!supported.contains(param.name())
          && estimator.isSet(param)
          && !estimator.get(param).equals(estimator.getDefault(param))) {
        throw new IllegalArgumentException(
            "Lockstep's %s does not support %s = %s. Leave that parameter unset, or use MLlib's estimator."
                .formatted(
                    estimator.getClass().getSimpleName(),
                    param.name(),
                    estimator.get(param).get()));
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

  /** Applies MLlib's {@code transformSchema} as if a column of arrays held vectors. */
  public static StructType acceptingArrays(
      StructType schema, String features, UnaryOperator<StructType> transform) {
    for (StructField field : schema.fields()) {
      if (field.name().equals(features)
          && field.dataType() instanceof ArrayType array
          && array.elementType() instanceof NumericType) {
        var vectors = new StructField(features, SQLDataTypes.VectorType(), true, field.metadata());
        return replace(transform.apply(replace(schema, vectors)), field);
      }
    }
    return transform.apply(schema);
  }

  private static StructType replace(StructType schema, StructField with) {
    return new StructType(
        Arrays.stream(schema.fields())
            .map(field -> Objects.equals(field.name(), with.name()) ? with : field)
            .toArray(StructField[]::new));
  }
}
