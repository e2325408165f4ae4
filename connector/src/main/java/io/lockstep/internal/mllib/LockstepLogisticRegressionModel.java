package io.lockstep.internal.mllib;

import io.lockstep.internal.ml.Features;
import org.apache.spark.ml.classification.LogisticRegressionModel;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;

/** MLlib's model with Lockstep's {@code transform}. It is saved as MLlib's own. */
public final class LockstepLogisticRegressionModel extends LogisticRegressionModel {
  private static final long serialVersionUID = 1L;

  private final boolean multinomial;

  LockstepLogisticRegressionModel(LogisticRegressionModel model, boolean multinomial) {
    super(
        model.uid(),
        model.coefficientMatrix(),
        model.interceptVector(),
        model.numClasses(),
        multinomial);
    this.multinomial = multinomial;
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    return new Features(getFeaturesCol()).transform(data, column -> plain().setFeaturesCol(column));
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return new Features(getFeaturesCol()).transformSchema(schema, super::transformSchema);
  }

  @Override
  public LockstepLogisticRegressionModel copy(ParamMap extra) {
    var copy = copyValues(new LockstepLogisticRegressionModel(this, multinomial), extra);
    copy.setSummary(trainingSummary());
    copy.setParent(parent());
    return copy;
  }

  @Override
  public MLWriter write() {
    return plain().write();
  }

  private LogisticRegressionModel plain() {
    return copyValues(
        new LogisticRegressionModel(
            uid(), coefficientMatrix(), interceptVector(), numClasses(), multinomial),
        ParamMap.empty());
  }
}
