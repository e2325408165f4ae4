/**
 * What is particular to matrices: reading vectors out of Spark's internal rows, the operations on a
 * rank's rows, and their way back into a DataFrame. Their lifetime is in {@code resident}.
 */
@NullMarked
package io.lockstep.internal.matrix;

import org.jspecify.annotations.NullMarked;
