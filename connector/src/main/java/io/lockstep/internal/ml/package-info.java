/** The algorithms behind the estimators. Each runs its whole loop on the ranks, in one stage. */
@NullMarked
package io.lockstep.internal.ml;

import org.jspecify.annotations.NullMarked;
