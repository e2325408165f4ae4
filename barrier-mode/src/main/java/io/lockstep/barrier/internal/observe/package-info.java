/**
 * Where spans, figures and log lines end up: the trace file, Spark's metrics and the ranks' files.
 */
@NullMarked
package io.lockstep.barrier.internal.observe;

import org.jspecify.annotations.NullMarked;
