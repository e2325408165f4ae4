/**
 * The {@code collectives} benchmarks: a sweep over sizes, and all-reduces beside their baselines.
 * Everything is timed inside the ranks, so Spark's scheduling is no part of any figure.
 */
@NullMarked
package io.lockstep.internal.tools.bench.collectives;

import org.jspecify.annotations.NullMarked;
