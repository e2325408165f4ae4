/**
 * What Lockstep keeps in an executor between stages: its ranks, their communicators and their data.
 */
@NullMarked
package io.lockstep.barrier.internal.executor;

import org.jspecify.annotations.NullMarked;
