package io.lockstep.core.internal.learn;

import io.lockstep.core.internal.block.Origins;
import io.lockstep.core.internal.memory.Region;
import org.jspecify.annotations.Nullable;

/**
 * Passes over one rank's {@link Examples}, in double. A region has an element for each row and lies
 * beside the rows. A model has a row of {@code count} coefficients for each column, and then a row
 * of intercepts. Closing frees the scratch space. Not thread-safe.
 */
public interface TrainingKernels extends AutoCloseable {
  /**
   * For each cell of each origin, the weighted sum of its rows' differences from it, and after all
   * those the weighted sums of the squares. The zeros that sparse rows leave out count.
   *
   * @param nearest {@code INT32}: each row's origin; or null if there is only one
   */
  double[] spread(Origins origins, @Nullable Region nearest);

  /**
   * Fills {@code sums} with the gradient, laid out as the model is, and then the loss.
   *
   * @param origin one point, which is taken off every row first
   */
  void gradient(Loss loss, Region labels, Origins origin, int count, double[] model, double[] sums);

  /**
   * Gives each row to its nearest centre, the first of equals. On every device that is the one
   * which a plain loop over the columns finds.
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
