package io.lockstep.ml;

import io.lockstep.DistributedMatrix;
import io.lockstep.internal.ml.Descent;
import io.lockstep.internal.ml.Estimators;
import io.lockstep.internal.ml.Fallback;
import io.lockstep.internal.ml.Features;
import io.lockstep.internal.ml.LeastSquaresFit;
import io.lockstep.internal.ml.Training;
import io.lockstep.internal.mllib.MlModels;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.regression.LinearRegressionModel;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;

/**
 * MLlib's least squares, trained on the ranks: by the normal equations for up to 4,096 features,
 * and otherwise by L-BFGS or OWL-QN. A DataFrame goes to MLlib's {@code fit} under Huber's loss, or
 * if the ranks cannot fit it.
 */
public final class LinearRegression extends org.apache.spark.ml.regression.LinearRegression {
  private static final long serialVersionUID = 1L;

  private static final Set<String> SUPPORTED =
      Set.of(
          "featuresCol",
          "labelCol",
          "weightCol",
          "predictionCol",
          "regParam",
          "elasticNetParam",
          "maxIter",
          "tol",
          "fitIntercept",
          "standardization",
          "solver",
          "epsilon");

  /** With MLlib's defaults. */
  public LinearRegression() {
    this(Identifiable.randomUID("linReg"));
  }

  /** With MLlib's defaults, and this identifier. */
  public LinearRegression(String uid) {
    super(uid);
  }

  /** A reader of what this class or MLlib's saved. */
  public static EstimatorReader<org.apache.spark.ml.regression.LinearRegression, LinearRegression>
      read() {
    return new EstimatorReader<>(
        org.apache.spark.ml.regression.LinearRegression.class,
        org.apache.spark.ml.regression.LinearRegression.read(),
        LinearRegression::new);
  }

  /** Reads an estimator that this class or MLlib's saved. */
  public static LinearRegression load(String path) {
    return read().load(path);
  }

  @Override
  public LinearRegressionModel fit(Dataset<?> data) {
    transformSchema(data.schema());
    Dataset<Row> rows = Estimators.withDoubles(data, labelsAndWeights());
    return Fallback.fit(data.sparkSession(), uid(), () -> fitOnRanks(rows), () -> fitByMllib(rows));
  }

  /**
   * Fits a {@link io.lockstep.Lockstep#labeledMatrix} that has the label column, and the weight
   * column if that is set. The matrix stays open.
   */
  public LinearRegressionModel fit(DistributedMatrix matrix) {
    Estimators.allowOnly(this, SUPPORTED);
    var training = new Training(matrix, uid());
    return MlModels.of(this, train(training), training.source(getFeaturesCol()));
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return new Features(getFeaturesCol()).transformSchema(schema, super::transformSchema);
  }

  @Override
  public LinearRegression copy(ParamMap extra) {
    return copyValues(new LinearRegression(uid()), extra);
  }

  @Override
  public LinearRegression setRegParam(double value) {
    super.setRegParam(value);
    return this;
  }

  @Override
  public LinearRegression setElasticNetParam(double value) {
    super.setElasticNetParam(value);
    return this;
  }

  @Override
  public LinearRegression setMaxIter(int value) {
    super.setMaxIter(value);
    return this;
  }

  @Override
  public LinearRegression setTol(double value) {
    super.setTol(value);
    return this;
  }

  @Override
  public LinearRegression setFitIntercept(boolean value) {
    super.setFitIntercept(value);
    return this;
  }

  @Override
  public LinearRegression setStandardization(boolean value) {
    super.setStandardization(value);
    return this;
  }

  @Override
  public LinearRegression setFeaturesCol(String value) {
    super.setFeaturesCol(value);
    return this;
  }

  @Override
  public LinearRegression setLabelCol(String value) {
    super.setLabelCol(value);
    return this;
  }

  @Override
  public LinearRegression setWeightCol(String value) {
    super.setWeightCol(value);
    return this;
  }

  @Override
  public LinearRegression setPredictionCol(String value) {
    super.setPredictionCol(value);
    return this;
  }

  @Override
  public LinearRegression setAggregationDepth(int value) {
    super.setAggregationDepth(value);
    return this;
  }

  @Override
  public LinearRegression setMaxBlockSizeInMB(double value) {
    super.setMaxBlockSizeInMB(value);
    return this;
  }

  @Override
  public LinearRegression setSolver(String value) {
    super.setSolver(value);
    return this;
  }

  @Override
  public LinearRegression setLoss(String value) {
    super.setLoss(value);
    return this;
  }

  @Override
  public LinearRegression setEpsilon(double value) {
    super.setEpsilon(value);
    return this;
  }

  private LinearRegressionModel fitOnRanks(Dataset<Row> data) {
    Estimators.allowOnly(this, SUPPORTED);
    LeastSquaresFit.Result fit =
        Training.on(data, getFeaturesCol(), labelsAndWeights(), uid(), this::train);
    return MlModels.of(this, fit, Optional.of(data));
  }

  private LinearRegressionModel fitByMllib(Dataset<Row> data) {
    return MlModels.of(this, super.fit(new Features(getFeaturesCol()).asVectors(data)), data);
  }

  private List<String> labelsAndWeights() {
    return Estimators.withWeights(this, getLabelCol());
  }

  private LeastSquaresFit.Result train(Training training) {
    var options =
        new Descent(
            getRegParam(),
            getElasticNetParam(),
            getStandardization(),
            getFitIntercept(),
            getMaxIter(),
            getTol());
    var fit =
        new LeastSquaresFit(getLabelCol(), Estimators.weightColumn(this), getSolver(), options);
    return fit.run(training);
  }
}
