/**
 * The rows of a matrix as one rank holds them, in dense and sparse segments, and the local maths on
 * them.
 */
@NullMarked
package io.lockstep.core.internal.block;

import org.jspecify.annotations.NullMarked;
