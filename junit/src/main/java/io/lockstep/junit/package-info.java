/**
 * The test kit: {@link io.lockstep.junit.WithRanks} gives a JUnit 5 test a local SparkSession or
 * {@link io.lockstep.junit.Ranks} on threads, and fails it if it leaks a buffer.
 */
@NullMarked
package io.lockstep.junit;

import org.jspecify.annotations.NullMarked;
