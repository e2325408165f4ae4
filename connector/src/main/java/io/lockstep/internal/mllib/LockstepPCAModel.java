package io.lockstep.internal.mllib;

import io.lockstep.internal.ml.Features;
import org.apache.spark.ml.feature.PCAModel;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;

/** MLlib's model with Lockstep's {@code transform}. It is saved as MLlib's own. */
public final class LockstepPCAModel extends PCAModel {
  private static final long serialVersionUID = 1L;

  LockstepPCAModel(PCAModel model) {
    super(model.uid(), model.pc(), model.explainedVariance());
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    return new Features(getInputCol()).transform(data, column -> plain().setInputCol(column));
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return new Features(getInputCol()).transformSchema(schema, super::transformSchema);
  }

  @Override
  public LockstepPCAModel copy(ParamMap extra) {
    var copy = copyValues(new LockstepPCAModel(this), extra);
    copy.setParent(parent());
    return copy;
  }

  @Override
  public MLWriter write() {
    return plain().write();
  }

  private PCAModel plain() {
    return copyValues(new PCAModel(uid(), pc(), explainedVariance()), ParamMap.empty());
  }
}
