/**
 * {@code doctor --self-test}: every kernel and collective against plain loops, a small fit, and the
 * bandwidths. It runs on the user's own ranks, with nothing but the jar.
 */
@NullMarked
package io.lockstep.internal.selftest;

import org.jspecify.annotations.NullMarked;
