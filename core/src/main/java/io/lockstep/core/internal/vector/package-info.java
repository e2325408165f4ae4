/**
 * A rank's share of a distributed vector, and the maths on it. Expressions are flattened into
 * programs that run in one pass, on the host or as one generated kernel. What needs other ranks is
 * built from those kernels and the communicator.
 */
@NullMarked
package io.lockstep.core.internal.vector;

import org.jspecify.annotations.NullMarked;
