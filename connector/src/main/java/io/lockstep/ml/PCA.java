package io.lockstep.ml;

import io.lockstep.DistributedMatrix;
import io.lockstep.internal.ml.Estimators;
import io.lockstep.internal.ml.Fallback;
import io.lockstep.internal.ml.Features;
import io.lockstep.internal.ml.PrincipalComponents;
import io.lockstep.internal.ml.Training;
import io.lockstep.internal.mllib.MlModels;
import java.util.List;
import java.util.Set;
import org.apache.spark.ml.feature.PCAModel;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructType;

/**
 * MLlib's principal components, from a covariance that the ranks compute. A DataFrame goes to
 * MLlib's {@code fit} if it has more than 4,096 features, or if the ranks cannot fit it.
 */
public final class PCA extends org.apache.spark.ml.feature.PCA {
  private static final long serialVersionUID = 1L;

  private static final Set<String> SUPPORTED = Set.of("inputCol", "outputCol", "k");

  /** With MLlib's defaults. */
  public PCA() {
    this(Identifiable.randomUID("pca"));
  }

  /** With MLlib's defaults, and this identifier. */
  public PCA(String uid) {
    super(uid);
  }

  /** A reader of what this class or MLlib's saved. */
  public static EstimatorReader<org.apache.spark.ml.feature.PCA, PCA> read() {
    return new EstimatorReader<>(
        org.apache.spark.ml.feature.PCA.class, org.apache.spark.ml.feature.PCA.read(), PCA::new);
  }

  /** Reads an estimator that this class or MLlib's saved. */
  public static PCA load(String path) {
    return read().load(path);
  }

  @Override
  public PCAModel fit(Dataset<?> data) {
    transformSchema(data.schema());
    return Fallback.fit(data.sparkSession(), uid(), () -> fitOnRanks(data), () -> fitByMllib(data));
  }

  /** Fits a matrix that is already loaded, and leaves it open. */
  public PCAModel fit(DistributedMatrix matrix) {
    Estimators.allowOnly(this, SUPPORTED);
    return train(new Training(matrix, uid()));
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return new Features(getInputCol()).transformSchema(schema, super::transformSchema);
  }

  @Override
  public PCA copy(ParamMap extra) {
    return copyValues(new PCA(uid()), extra);
  }

  @Override
  public PCA setK(int value) {
    super.setK(value);
    return this;
  }

  @Override
  public PCA setInputCol(String value) {
    super.setInputCol(value);
    return this;
  }

  @Override
  public PCA setOutputCol(String value) {
    super.setOutputCol(value);
    return this;
  }

  private PCAModel fitOnRanks(Dataset<?> data) {
    Estimators.allowOnly(this, SUPPORTED);
    return Training.on(data, getInputCol(), List.of(), uid(), this::train);
  }

  private PCAModel fitByMllib(Dataset<?> data) {
    return MlModels.of(this, super.fit(new Features(getInputCol()).asVectors(data)));
  }

  private PCAModel train(Training training) {
    return MlModels.of(this, PrincipalComponents.of(training, getK()));
  }
}
