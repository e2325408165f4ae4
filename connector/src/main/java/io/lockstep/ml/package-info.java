/**
 * Spark ML estimators that train on Lockstep's ranks. Each extends MLlib's estimator of the same
 * name, and returns MLlib's own model.
 */
@NullMarked
package io.lockstep.ml;

import org.jspecify.annotations.NullMarked;
