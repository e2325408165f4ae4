/**
 * What a rank tells its user about its work: spans for the trace, totals for metrics, and its log.
 */
@NullMarked
package io.lockstep.core.internal.observe;

import org.jspecify.annotations.NullMarked;
