package io.lockstep.internal.mllib;

import io.lockstep.internal.ml.Features;
import org.apache.spark.ml.clustering.KMeansModel;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.GeneralMLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;

/** MLlib's model with Lockstep's {@code transform}. It is saved as MLlib's own. */
public final class LockstepKMeansModel extends KMeansModel {
  private static final long serialVersionUID = 1L;

  LockstepKMeansModel(KMeansModel model) {
    super(model.uid(), model.parentModel());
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
  public LockstepKMeansModel copy(ParamMap extra) {
    var copy = copyValues(new LockstepKMeansModel(this), extra);
    copy.setSummary(trainingSummary());
    copy.setParent(parent());
    return copy;
  }

  @Override
  public GeneralMLWriter write() {
    return plain().write();
  }

  private KMeansModel plain() {
    return copyValues(new KMeansModel(uid(), parentModel()), ParamMap.empty());
  }
}
