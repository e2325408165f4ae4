package io.lockstep.internal.mllib;

import io.lockstep.core.LockstepException;
import io.lockstep.internal.catalyst.Columns;
import io.lockstep.internal.ml.Features;
import io.lockstep.internal.ml.KMeansFit;
import io.lockstep.internal.ml.LeastSquaresFit;
import io.lockstep.internal.ml.LinearModel;
import io.lockstep.internal.ml.LogisticFit;
import io.lockstep.internal.ml.PrincipalComponents;
import java.lang.reflect.InvocationTargetException;
import java.util.Arrays;
import java.util.Optional;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.commons.lang3.reflect.ConstructorUtils;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.Model;
import org.apache.spark.ml.classification.BinaryLogisticRegressionTrainingSummaryImpl;
import org.apache.spark.ml.classification.LogisticRegression;
import org.apache.spark.ml.classification.LogisticRegressionModel;
import org.apache.spark.ml.classification.LogisticRegressionTrainingSummaryImpl;
import org.apache.spark.ml.clustering.KMeans;
import org.apache.spark.ml.clustering.KMeansModel;
import org.apache.spark.ml.clustering.KMeansSummary;
import org.apache.spark.ml.feature.PCA;
import org.apache.spark.ml.feature.PCAModel;
import org.apache.spark.ml.linalg.DenseMatrix;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.regression.LinearRegression;
import org.apache.spark.ml.regression.LinearRegressionModel;
import org.apache.spark.ml.regression.LinearRegressionTrainingSummary;
import org.apache.spark.ml.util.MetadataUtils;
import org.apache.spark.mllib.linalg.Vector;
import org.apache.spark.mllib.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import scala.Option;

/**
 * Makes the models and, given the training data, their summaries, whether the ranks or MLlib did
 * the fit. Spark keeps the constructors of both private.
 */
public final class MlModels {
  private MlModels() {}

  public static KMeansModel of(KMeans parent, KMeansFit.Result fit, Optional<Dataset<Row>> data) {
    Vector[] centers = Arrays.stream(fit.centers()).map(Vectors::dense).toArray(Vector[]::new);
    var inner =
        new org.apache.spark.mllib.clustering.KMeansModel(
            centers, parent.getDistanceMeasure(), fit.cost(), fit.iterations());
    KMeansModel model =
        adopt(parent, new LockstepKMeansModel(new KMeansModel(parent.uid(), inner)));
    data.ifPresent(
        rows -> model.setSummary(Option.apply(new CountedSummary(model, rows, fit.sizes()))));
    return model;
  }

  public static KMeansModel of(KMeans parent, KMeansModel mllibs, Dataset<Row> data) {
    KMeansModel model = adopt(parent, new LockstepKMeansModel(mllibs));
    model.setSummary(
        Option.apply(new CountedSummary(model, data, mllibs.summary().clusterSizes())));
    return model;
  }

  public static LogisticRegressionModel of(
      LogisticRegression parent, LogisticFit.Result fit, Optional<Dataset<Row>> data) {
    LinearModel linear = fit.model();
    var plain =
        new LogisticRegressionModel(
            parent.uid(),
            new DenseMatrix(linear.count(), linear.width(), linear.coefficients(), true)
                .compressed(),
            new DenseVector(linear.intercepts()).compressed(),
            fit.classes(),
            fit.multinomial());
    LogisticRegressionModel model =
        adopt(parent, new LockstepLogisticRegressionModel(plain, fit.multinomial()));
    data.ifPresent(rows -> summarize(model, rows, linear.history()));
    return model;
  }

  public static LogisticRegressionModel of(
      LogisticRegression parent, LogisticRegressionModel mllibs, Dataset<Row> data) {
    LogisticRegressionModel model =
        adopt(
            parent,
            new LockstepLogisticRegressionModel(
                mllibs, LogisticFit.isMultinomial(parent.getFamily(), mllibs.numClasses())));
    summarize(model, data, mllibs.summary().objectiveHistory());
    return model;
  }

  public static LinearRegressionModel of(
      LinearRegression parent, LeastSquaresFit.Result fit, Optional<Dataset<Row>> data) {
    LinearModel linear = fit.model();
    var plain =
        new LinearRegressionModel(
            parent.uid(),
            new DenseVector(linear.coefficients()).compressed(),
            linear.intercepts()[0]);
    LinearRegressionModel model = adopt(parent, new LockstepLinearRegressionModel(plain));
    data.ifPresent(rows -> summarize(model, rows, fit.inverseDiagonal(), linear.history()));
    return model;
  }

  public static LinearRegressionModel of(
      LinearRegression parent, LinearRegressionModel mllibs, Dataset<Row> data) {
    LinearRegressionModel model = adopt(parent, new LockstepLinearRegressionModel(mllibs));
    LinearRegressionTrainingSummary summary = mllibs.summary();
    // A new summary costs a pass, and only the user's arrays are missing from MLlib's.
    if (new Features(model.getFeaturesCol()).areArrays(data.schema())) {
      summarize(model, data, inverseDiagonal(summary), summary.objectiveHistory());
    } else {
      model.setSummary(Option.apply(summary));
    }
    return model;
  }

  public static PCAModel of(PCA parent, PrincipalComponents fit) {
    return of(parent, new PCAModel(parent.uid(), fit.components(), fit.explainedVariance()));
  }

  public static PCAModel of(PCA parent, PCAModel mllibs) {
    return adopt(parent, new LockstepPCAModel(mllibs));
  }

  /** The number of classes in a label column's metadata, or 0. */
  public static int declaredClasses(Dataset<?> data, String label) {
    Option<Object> classes =
        MetadataUtils.getNumClasses(data.select(Columns.find(data, label)).schema().fields()[0]);
    return classes.isDefined() ? (Integer) classes.get() : 0;
  }

  private static void summarize(
      LogisticRegressionModel model, Dataset<Row> rows, double[] history) {
    var named = model.findSummaryModel();
    Dataset<Row> scored = named._1().transform(rows);
    String label = model.getLabelCol();
    String features = model.getFeaturesCol();
    String weight = model.isDefined(model.weightCol()) ? model.getWeightCol() : "weightCol";
    model.setSummary(
        Option.apply(
            model.numClasses() <= 2
                ? new BinaryLogisticRegressionTrainingSummaryImpl(
                    scored, named._2(), named._3(), label, features, weight, history)
                : new LogisticRegressionTrainingSummaryImpl(
                    scored, named._2(), named._3(), label, features, weight, history)));
  }

  /** Spark 4.1 changed this summary's constructor, and added a method that calls it. */
  private static void summarize(
      LinearRegressionModel model, Dataset<Row> rows, double[] inverseDiagonal, double[] history) {
    var named = model.findSummaryModelAndPredictionCol();
    try {
      if (Arrays.stream(model.getClass().getMethods())
          .anyMatch(method -> method.getName().equals("createSummary"))) {
        double[] coefficients = model.coefficients().toArray();
        double[] estimates =
            model.getFitIntercept()
                ? ArrayUtils.add(coefficients, model.intercept())
                : coefficients;
        MethodUtils.invokeMethod(model, "createSummary", rows, inverseDiagonal, history, estimates);
      } else {
        model.setSummary(
            Option.apply(
                ConstructorUtils.invokeConstructor(
                    LinearRegressionTrainingSummary.class,
                    named._1().transform(rows),
                    named._2(),
                    model.getLabelCol(),
                    model.getFeaturesCol(),
                    named._1(),
                    inverseDiagonal,
                    history)));
      }
    } catch (InvocationTargetException e) {
      ExceptionUtils.rethrow(e.getCause());
    } catch (ReflectiveOperationException e) {
      throw unknownSummary(e);
    }
  }

  private static double[] inverseDiagonal(LinearRegressionTrainingSummary summary) {
    try {
      return (double[]) FieldUtils.readField(summary, "diagInvAtWA", true);
    } catch (IllegalAccessException e) {
      throw unknownSummary(e);
    }
  }

  private static LockstepException unknownSummary(Exception cause) {
    return new LockstepException(
        "This Spark makes training summaries in a way that Lockstep does not know. Use a supported version.",
        cause);
  }

  private static <M extends Model<M>> M adopt(Estimator<M> parent, M model) {
    return parent.copyValues(model.setParent(parent), ParamMap.empty());
  }

  /** The fit has counted the clusters, which saves MLlib's job for that. */
  private static final class CountedSummary extends KMeansSummary {
    private static final long serialVersionUID = 1L;

    private final long[] sizes;

    CountedSummary(KMeansModel model, Dataset<Row> data, long[] sizes) {
      super(
          model.transform(data),
          model.getPredictionCol(),
          model.getFeaturesCol(),
          model.getK(),
          model.parentModel().numIter(),
          model.parentModel().trainingCost());
      this.sizes = Arrays.copyOf(sizes, model.getK());
    }

    @Override
    public long[] clusterSizes() {
      return sizes;
    }
  }
}
