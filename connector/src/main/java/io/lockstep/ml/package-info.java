/**
 * Spark ML estimators that train on Lockstep's ranks. Each extends MLlib's estimator of the same
 * name. Its model is an instance of MLlib's class and is saved as one, and it also transforms
 * arrays of numbers. What the ranks cannot fit goes to MLlib, unless {@code
 * spark.lockstep.ml.fallback} is false. A loaded matrix never does.
 */
@NullMarked
package io.lockstep.ml;

import org.jspecify.annotations.NullMarked;
