package io.lockstep.core.internal.control;

/**
 * A call as errors show it.
 *
 * @param number its place among the rank's calls in this run, from 1
 * @param text such as {@code allReduce(FLOAT64 x 1024, SUM)}
 * @param site such as {@code Trainer.java:88}
 */
public record CallNote(long number, String text, String site) {
  @Override
  public String toString() {
    return text + " at " + site;
  }
}
