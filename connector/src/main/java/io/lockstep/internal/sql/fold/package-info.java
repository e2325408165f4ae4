/**
 * The arithmetic of the vector aggregates, which Spark's plan and Lockstep's share. It knows
 * nothing of Spark.
 */
@NullMarked
package io.lockstep.internal.sql.fold;

import org.jspecify.annotations.NullMarked;
