/**
 * Loads a DataFrame's vectors into the ranks' blocks, straight from Spark's internal rows, and
 * reduces them.
 */
@NullMarked
package io.lockstep.internal.matrix;

import org.jspecify.annotations.NullMarked;
