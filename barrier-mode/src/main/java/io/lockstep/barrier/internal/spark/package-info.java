/**
 * The few places where Lockstep meets Spark's Scala side: its scheduler, block manager and
 * collections. What differs between Spark versions belongs here.
 */
@NullMarked
package io.lockstep.barrier.internal.spark;

import org.jspecify.annotations.NullMarked;
