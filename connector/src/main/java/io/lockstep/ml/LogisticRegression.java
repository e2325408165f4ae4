package io.lockstep.ml;

import io.lockstep.DistributedMatrix;
import io.lockstep.internal.ml.Descent;
import io.lockstep.internal.ml.Estimators;
import io.lockstep.internal.ml.Fallback;
import io.lockstep.internal.ml.Features;
import io.lockstep.internal.ml.InitialModel;
import io.lockstep.internal.ml.LinearModel;
import io.lockstep.internal.ml.LogisticFit;
import io.lockstep.internal.ml.Training;
import io.lockstep.internal.mllib.MlModels;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.spark.ml.classification.LogisticRegressionModel;
import org.apache.spark.ml.linalg.Matrix;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * MLlib's binomial and multinomial logistic regression, trained on the ranks. A DataFrame goes to
 * MLlib's {@code fit} if there are bounds on the coefficients or intercepts, or if the ranks cannot
 * fit it.
 */
public final class LogisticRegression
    extends org.apache.spark.ml.classification.LogisticRegression {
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
          "rawPredictionCol",
          "probabilityCol",
          "family",
          "threshold",
          "thresholds");

  private @Nullable InitialModel start;

  /** With MLlib's defaults. */
  public LogisticRegression() {
    this(Identifiable.randomUID("logreg"));
  }

  /** With MLlib's defaults, and this identifier. */
  public LogisticRegression(String uid) {
    super(uid);
  }

  /** A reader of what this class or MLlib's saved. */
  public static EstimatorReader<
          org.apache.spark.ml.classification.LogisticRegression, LogisticRegression>
      read() {
    return new EstimatorReader<>(
        org.apache.spark.ml.classification.LogisticRegression.class,
        org.apache.spark.ml.classification.LogisticRegression.read(),
        LogisticRegression::new);
  }

  /** Reads an estimator that this class or MLlib's saved. */
  public static LogisticRegression load(String path) {
    return read().load(path);
  }

  @Override
  public LogisticRegressionModel fit(Dataset<?> data) {
    transformSchema(data.schema());
    Dataset<Row> rows = Estimators.withDoubles(data, labelsAndWeights());
    return Fallback.fit(data.sparkSession(), uid(), () -> fitOnRanks(rows), () -> fitByMllib(rows));
  }

  /**
   * Fits a {@link io.lockstep.Lockstep#labeledMatrix} that has the label column, and the weight
   * column if that is set. The matrix stays open.
   */
  public LogisticRegressionModel fit(DistributedMatrix matrix) {
    Estimators.allowOnly(this, SUPPORTED);
    var training = new Training(matrix, uid());
    Optional<Dataset<Row>> data = training.source(getFeaturesCol());
    return MlModels.of(this, train(training, data), data);
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return new Features(getFeaturesCol()).transformSchema(schema, super::transformSchema);
  }

  /**
   * Starts from this model's coefficients. As in MLlib, it is neither copied nor saved, and it is
   * ignored with a warning if its shape or its {@code fitIntercept} is another.
   */
  @Override
  public LogisticRegression setInitialModel(LogisticRegressionModel model) {
    Matrix coefficients = model.coefficientMatrix();
    double[] cells = ArrayUtils.addAll(coefficients.toArray(), model.interceptVector().toArray());
    var linear = new LinearModel(coefficients.numRows(), cells, new double[1]);
    start = new InitialModel(linear, model.getFitIntercept());
    super.setInitialModel(model);
    return this;
  }

  @Override
  public LogisticRegression copy(ParamMap extra) {
    return copyValues(new LogisticRegression(uid()), extra);
  }

  @Override
  public LogisticRegression setRegParam(double value) {
    super.setRegParam(value);
    return this;
  }

  @Override
  public LogisticRegression setElasticNetParam(double value) {
    super.setElasticNetParam(value);
    return this;
  }

  @Override
  public LogisticRegression setMaxIter(int value) {
    super.setMaxIter(value);
    return this;
  }

  @Override
  public LogisticRegression setTol(double value) {
    super.setTol(value);
    return this;
  }

  @Override
  public LogisticRegression setFitIntercept(boolean value) {
    super.setFitIntercept(value);
    return this;
  }

  @Override
  public LogisticRegression setStandardization(boolean value) {
    super.setStandardization(value);
    return this;
  }

  @Override
  public LogisticRegression setFeaturesCol(String value) {
    super.setFeaturesCol(value);
    return this;
  }

  @Override
  public LogisticRegression setLabelCol(String value) {
    super.setLabelCol(value);
    return this;
  }

  @Override
  public LogisticRegression setWeightCol(String value) {
    super.setWeightCol(value);
    return this;
  }

  @Override
  public LogisticRegression setPredictionCol(String value) {
    super.setPredictionCol(value);
    return this;
  }

  @Override
  public LogisticRegression setAggregationDepth(int value) {
    super.setAggregationDepth(value);
    return this;
  }

  @Override
  public LogisticRegression setMaxBlockSizeInMB(double value) {
    super.setMaxBlockSizeInMB(value);
    return this;
  }

  @Override
  public LogisticRegression setFamily(String value) {
    super.setFamily(value);
    return this;
  }

  @Override
  public LogisticRegression setThreshold(double value) {
    super.setThreshold(value);
    return this;
  }

  @Override
  public LogisticRegression setThresholds(double[] value) {
    super.setThresholds(value);
    return this;
  }

  @Override
  public LogisticRegression setRawPredictionCol(String value) {
    super.setRawPredictionCol(value);
    return this;
  }

  @Override
  public LogisticRegression setProbabilityCol(String value) {
    super.setProbabilityCol(value);
    return this;
  }

  @Override
  public LogisticRegression setLowerBoundsOnCoefficients(Matrix value) {
    super.setLowerBoundsOnCoefficients(value);
    return this;
  }

  @Override
  public LogisticRegression setUpperBoundsOnCoefficients(Matrix value) {
    super.setUpperBoundsOnCoefficients(value);
    return this;
  }

  @Override
  public LogisticRegression setLowerBoundsOnIntercepts(Vector value) {
    super.setLowerBoundsOnIntercepts(value);
    return this;
  }

  @Override
  public LogisticRegression setUpperBoundsOnIntercepts(Vector value) {
    super.setUpperBoundsOnIntercepts(value);
    return this;
  }

  private LogisticRegressionModel fitOnRanks(Dataset<Row> data) {
    Estimators.allowOnly(this, SUPPORTED);
    LogisticFit.Result fit =
        Training.on(
            data,
            getFeaturesCol(),
            labelsAndWeights(),
            uid(),
            training -> train(training, Optional.of(data)));
    return MlModels.of(this, fit, Optional.of(data));
  }

  private LogisticRegressionModel fitByMllib(Dataset<Row> data) {
    return MlModels.of(this, super.fit(new Features(getFeaturesCol()).asVectors(data)), data);
  }

  private List<String> labelsAndWeights() {
    return Estimators.withWeights(this, getLabelCol());
  }

  private LogisticFit.Result train(Training training, Optional<Dataset<Row>> data) {
    checkThresholdConsistency();
    training.matrix().info().labelIndex(getLabelCol());
    var fit =
        new LogisticFit(
            getLabelCol(),
            Estimators.weightColumn(this),
            getFamily().toLowerCase(Locale.ROOT),
            data.map(rows -> MlModels.declaredClasses(rows, getLabelCol())).orElse(0),
            isSet(thresholds()) ? getThresholds().length : 0,
            start,
            new Descent(
                getRegParam(),
                getElasticNetParam(),
                getStandardization(),
                getFitIntercept(),
                getMaxIter(),
                getTol()));
    return fit.run(training);
  }
}
