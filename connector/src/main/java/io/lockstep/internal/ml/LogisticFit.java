package io.lockstep.internal.ml;

import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.learn.Loss;
import io.lockstep.core.internal.memory.Elements;
import io.lockstep.core.internal.memory.Region;
import java.io.Serializable;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Logistic regression.
 *
 * @param family MLlib's, in lower case
 * @param declaredClasses what the label column's metadata says, or 0
 * @param thresholds how many the estimator has, or 0
 */
public record LogisticFit(
    String labelColumn,
    @Nullable String weightColumn,
    String family,
    int declaredClasses,
    int thresholds,
    @Nullable InitialModel start,
    Descent options)
    implements Serializable {
  private static final Logger LOG = LoggerFactory.getLogger(LogisticFit.class);
  private static final int MAX_CLASSES = 1 << 20;
  private static final int CHUNK = 1 << 15;

  public record Result(LinearModel model, int classes, boolean multinomial)
      implements Serializable {}

  /** Whether the model has coefficients for each class. */
  public static boolean isMultinomial(String family, int classes) {
    return family.equalsIgnoreCase("multinomial") || classes > 2;
  }

  public Result run(Training training) {
    Result result = training.run(weightColumn, this::train);
    if (start != null && !start.suits(result.model.count(), training.width(), options)) {
      LOG.warn(
          "{} ignored its initial model. It takes a finite one of {} x {} coefficients, with fitIntercept = {}.",
          training.uid(),
          result.model.count(),
          training.width(),
          options.fitIntercept());
    }
    return result;
  }

  private Result train(TrainingSet set, Progress progress) {
    Region labels = labels(set);
    Moments features = set.measure();
    double[] histogram = histogram(set, labels);
    int classes = histogram.length;
    boolean multinomial = isMultinomial(family, classes);
    int count = multinomial ? classes : 1;
    checkFits(set, classes, count);

    int[] present = IntStream.range(0, classes).filter(c -> histogram[c] > 0).toArray();
    if (present.length == 1 && options.fitIntercept()) {
      double[] certain = new double[count];
      certain[multinomial ? present[0] : 0] =
          multinomial || present[0] == 1 ? Double.POSITIVE_INFINITY : Double.NEGATIVE_INFINITY;
      return new Result(LinearModel.constant(set.width, certain), classes, multinomial);
    }

    var target =
        new LinearObjective.Target(multinomial ? Loss.SOFTMAX : Loss.LOGISTIC, labels, count, 1);
    LinearModel first =
        start != null && start.suits(count, set.width, options)
            ? start.model()
            : LinearModel.constant(set.width, priors(histogram, multinomial));
    LinearModel model =
        new LinearObjective(set, features, target, options).minimize(first.cells(), progress);
    if (multinomial) {
      // Softmax ignores what all classes share. Where no penalty settles that, it is taken out.
      for (int j = options.regParam() == 0 ? 0 : set.width; j <= set.width; j++) {
        centre(model.cells(), j * classes, classes);
      }
    }
    return new Result(model, classes, multinomial);
  }

  /**
   * The checked labels. As in MLlib, a row of no weight brings no class with it: it gets class 0.
   */
  private Region labels(TrainingSet set) {
    boolean binomial = family.equals("binomial");
    int limit = binomial ? 2 : declaredClasses > 0 ? declaredClasses : MAX_CLASSES;
    String rule =
        "Labels must be whole numbers from 0 to %,d%s: index them with StringIndexer, or filter such rows out."
            .formatted(limit - 1, binomial ? " in the binomial family" : "");
    Region labels =
        set.space.checked(
            labelColumn,
            label -> label >= 0 && label < MAX_CLASSES && label == Math.rint(label),
            rule);
    if (weightColumn != null) {
      clearWeightless(labels, set.weights);
    }
    if (limit < MAX_CLASSES) {
      long[] bad = {RowSpace.NO_ROW};
      set.space.forEach(
          labels,
          labels,
          (row, label, same) ->
              bad[0] = bad[0] == RowSpace.NO_ROW && label >= limit ? row : bad[0]);
      set.space.refuseFirst(
          bad[0],
          row ->
              "Column '%s' is %s in row %,d. %s"
                  .formatted(
                      labelColumn,
                      Elements.first(labels.slice(row, 1)),
                      set.space.block.globalIndex(row),
                      rule));
    }
    return labels;
  }

  private static void clearWeightless(Region labels, Region weights) {
    for (long at = 0; at < labels.length(); at += CHUNK) {
      Region piece = labels.piece(at, CHUNK);
      double[] values = Elements.read(piece, new double[(int) piece.length()]);
      double[] weighing = Elements.read(weights.piece(at, CHUNK), new double[values.length]);
      Arrays.setAll(values, i -> weighing[i] == 0 ? 0 : values[i]);
      Region.of(values).copyTo(piece);
    }
  }

  /** The weight of each class. */
  private double[] histogram(TrainingSet set, Region labels) {
    int[] classes = {declaredClasses};
    set.space.forEach(
        labels, labels, (row, label, same) -> classes[0] = Math.max(classes[0], (int) label + 1));
    set.comm.allReduce(classes, ReduceOp.MAX);
    double[] histogram = new double[classes[0]];
    set.space.forEach(
        labels, set.weights, (row, label, weight) -> histogram[(int) label] += weight);
    set.comm.allReduce(histogram, ReduceOp.SUM);
    return histogram;
  }

  private void checkFits(TrainingSet set, int classes, int count) {
    if (family.equals("binomial") && classes > 2) {
      throw new Refusal(
          "The metadata of column '%s' declares %d classes, and the binomial family takes two. Set family to multinomial."
              .formatted(labelColumn, classes));
    }
    if (thresholds > 0 && thresholds != classes) {
      throw new Refusal(
          "thresholds has %d values, but column '%s' has %d classes. Give one for each."
              .formatted(thresholds, labelColumn, classes));
    }

    set.checkModelFits(count, 1, "classes");
  }

  /** The intercepts that predict the classes' shares. */
  private double[] priors(double[] histogram, boolean multinomial) {
    if (!options.fitIntercept()) {
      return new double[multinomial ? histogram.length : 1];
    }
    if (!multinomial) {
      return new double[] {StrictMath.log(histogram[1] / histogram[0])};
    }
    double[] priors = Arrays.stream(histogram).map(StrictMath::log1p).toArray();
    centre(priors, 0, priors.length);
    return priors;
  }

  private static void centre(double[] cells, int from, int count) {
    double sum = 0;
    for (int i = from; i < from + count; i++) sum += cells[i];
    for (int i = from; i < from + count; i++) cells[i] -= sum / count;
  }
}
