/**
 * The life of data on the ranks, which vectors and matrices share. A {@code Resident} has a recipe,
 * which makes its pieces and makes them again after a loss. An {@code Operation} works on such
 * data, from the driver or from inside a rank's function.
 */
@NullMarked
package io.lockstep.internal.resident;

import org.jspecify.annotations.NullMarked;
