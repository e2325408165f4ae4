/**
 * The benchmark suites. Each case times Lockstep and its baselines in one process, in alternation,
 * and checks their results against each other.
 */
@NullMarked
package io.lockstep.internal.tools.bench;

import org.jspecify.annotations.NullMarked;
