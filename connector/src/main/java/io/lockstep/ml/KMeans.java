package io.lockstep.ml;

import io.lockstep.DistributedMatrix;
import io.lockstep.internal.catalyst.MlModels;
import io.lockstep.internal.ml.Estimators;
import io.lockstep.internal.ml.KMeansFit;
import io.lockstep.internal.ml.Training;
import java.util.Locale;
import java.util.Set;
import org.apache.spark.ml.clustering.KMeansModel;
import org.apache.spark.ml.linalg.Matrix;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructType;

/**
 * MLlib's k-means, trained on the ranks. Starting centres can also be given. The same seed draws
 * other starting centres than in MLlib, but the same ones on any number of ranks.
 */
public final class KMeans extends org.apache.spark.ml.clustering.KMeans {
  private static final long serialVersionUID = 1L;

  private static final Set<String> SUPPORTED =
      Set.of(
          "featuresCol",
          "weightCol",
          "predictionCol",
          "k",
          "initMode",
          "initSteps",
          "initialCenters",
          "distanceMeasure",
          "maxIter",
          "tol",
          "seed",
          "solver");

  /** With MLlib's defaults. */
  public KMeans() {
    this(Identifiable.randomUID("kmeans"));
  }

  /** With MLlib's defaults, and this identifier. */
  public KMeans(String uid) {
    super(uid);
  }

  /** Reads an estimator that this class saved. */
  public static KMeans load(String path) {
    return (KMeans) read().load(path);
  }

  @Override
  public KMeansModel fit(Dataset<?> data) {
    transformSchema(data.schema());
    return Training.on(data, getFeaturesCol(), Estimators.withWeights(this), uid(), this::train);
  }

  /**
   * Fits a matrix that is already loaded, and leaves it open. If the weight column is set, it must
   * be a {@link io.lockstep.Lockstep#labeledMatrix} with that column.
   */
  public KMeansModel fit(DistributedMatrix matrix) {
    checkParams();
    return train(new Training(matrix, uid()));
  }

  @Override
  public StructType transformSchema(StructType schema) {
    checkParams();
    return Estimators.acceptingArrays(schema, getFeaturesCol(), super::transformSchema);
  }

  /** The centres to start from, in place of {@code initMode}: k rows, with a column per feature. */
  public Param<Matrix> initialCenters() {
    // MLlib's constructor asks for it before a field here could be set. Params are equal by name.
    return new Param<>(uid(), "initialCenters", "The centres to start from, one in each row.");
  }

  /** See {@link #initialCenters}. */
  public Matrix getInitialCenters() {
    return getOrDefault(initialCenters());
  }

  /** See {@link #initialCenters}. */
  public KMeans setInitialCenters(Matrix value) {
    set(initialCenters(), value);
    return this;
  }

  @Override
  public KMeans copy(ParamMap extra) {
    return copyValues(new KMeans(uid()), extra);
  }

  @Override
  public KMeans setK(int value) {
    super.setK(value);
    return this;
  }

  @Override
  public KMeans setInitMode(String value) {
    super.setInitMode(value);
    return this;
  }

  @Override
  public KMeans setInitSteps(int value) {
    super.setInitSteps(value);
    return this;
  }

  @Override
  public KMeans setDistanceMeasure(String value) {
    super.setDistanceMeasure(value);
    return this;
  }

  @Override
  public KMeans setMaxIter(int value) {
    super.setMaxIter(value);
    return this;
  }

  @Override
  public KMeans setTol(double value) {
    super.setTol(value);
    return this;
  }

  @Override
  public KMeans setSeed(long value) {
    super.setSeed(value);
    return this;
  }

  @Override
  public KMeans setFeaturesCol(String value) {
    super.setFeaturesCol(value);
    return this;
  }

  @Override
  public KMeans setWeightCol(String value) {
    super.setWeightCol(value);
    return this;
  }

  @Override
  public KMeans setPredictionCol(String value) {
    super.setPredictionCol(value);
    return this;
  }

  @Override
  public KMeans setSolver(String value) {
    super.setSolver(value);
    return this;
  }

  @Override
  public KMeans setMaxBlockSizeInMB(double value) {
    super.setMaxBlockSizeInMB(value);
    return this;
  }

  private void checkParams() {
    Estimators.allowOnly(this, SUPPORTED);
    if (getSolver().equals("row")) {
      throw new IllegalArgumentException(
          "Lockstep's KMeans does not support solver = row: it always works on blocks. Leave that parameter unset.");
    }
    if (isSet(initialCenters()) && (isSet(initMode()) || isSet(initSteps()))) {
      throw new IllegalArgumentException(
          "initialCenters takes the place of initMode and initSteps. Set only one or the others.");
    }
  }

  private KMeansModel train(Training training) {
    var fit =
        new KMeansFit(
            getK(),
            getDistanceMeasure().equals("cosine"),
            getInitMode().toLowerCase(Locale.ROOT),
            getInitSteps(),
            isSet(initialCenters()) ? getInitialCenters() : null,
            getSeed(),
            getMaxIter(),
            getTol(),
            Estimators.weightColumn(this));
    return MlModels.of(this, fit.run(training), training.source(getFeaturesCol()));
  }
}
