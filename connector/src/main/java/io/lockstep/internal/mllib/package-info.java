/**
 * MLlib's models and summaries, made from the results of fits. Their constructors differ between
 * Spark lines.
 */
@NullMarked
package io.lockstep.internal.mllib;

import org.jspecify.annotations.NullMarked;
