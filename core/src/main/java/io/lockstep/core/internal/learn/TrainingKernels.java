package io.lockstep.core.internal.learn;

import io.lockstep.core.internal.memory.Region;

/**
 * Passes over one rank's {@link Examples}, in double. A region has an element for each row and lies
 * beside the rows. A model has a row of {@code count} coefficients for each column, and then a row
 * of intercepts. Closing frees the scratch space. Not thread-safe.
 */
public interface TrainingKernels extends AutoCloseable {
  /** The figures that {@link #spread} gives for each column. */
  int SPREAD_FIGURES = 4;

  /**
   * For each column, four sums over its stored cells: of weight times (cell - shift), of weight
   * times the square of that, of the weights, and of ones for the weights above zero.
   */
  double[] spread(double[] shift);

  /** Fills {@code sums} with the gradient, laid out as the model is, and then the loss. */
  void gradient(Loss loss, Region labels, int count, double[] model, double[] sums);

  /**
   * Gives each row to its nearest centre, the first of equals.
   *
   * @param nearest {@code INT32}: each row's centre, before and after
   */
  ClusterSums assign(Centers centers, Region nearest);

  /**
   * Notes each row's nearest centre and its distance from it, unless it was as near to one before.
   *
   * @param first the number that stands for the first of these centres in {@code nearest}
   */
  void approach(Centers centers, int first, Region nearest, Region distances);

  @Override
  void close();
}
