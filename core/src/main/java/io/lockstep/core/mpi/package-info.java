/**
 * Lockstep's collectives for a program that {@code mpirun} started, with no Spark. Inside Spark,
 * set {@code spark.lockstep.backend=mpi} instead.
 */
@NullMarked
package io.lockstep.core.mpi;

import org.jspecify.annotations.NullMarked;
