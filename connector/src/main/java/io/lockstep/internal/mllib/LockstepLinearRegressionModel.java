package io.lockstep.internal.mllib;

import io.lockstep.internal.ml.Features;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.regression.LinearRegressionModel;
import org.apache.spark.ml.util.GeneralMLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;

/** MLlib's model with Lockstep's {@code transform}. It is saved as MLlib's own. */
public final class LockstepLinearRegressionModel extends LinearRegressionModel {
  private static final long serialVersionUID = 1L;

  LockstepLinearRegressionModel(LinearRegressionModel model) {
    super(model.uid(), model.coefficients(), model.intercept(), model.scale());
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
  public LockstepLinearRegressionModel copy(ParamMap extra) {
    var copy = copyValues(new LockstepLinearRegressionModel(this), extra);
    copy.setSummary(trainingSummary());
    copy.setParent(parent());
    return copy;
  }

  @Override
  public GeneralMLWriter write() {
    return plain().write();
  }

  private LinearRegressionModel plain() {
    return copyValues(
        new LinearRegressionModel(uid(), coefficients(), intercept(), scale()), ParamMap.empty());
  }
}
