/**
 * The channel beside every backend, from each rank to each other. It carries call signatures,
 * liveness and aborts, and turns what would be a hang into a diagnosis.
 */
@NullMarked
package io.lockstep.core.internal.control;

import org.jspecify.annotations.NullMarked;
