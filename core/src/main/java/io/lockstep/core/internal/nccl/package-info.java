/**
 * The nccl backend and its binding. A communicator is non-blocking and belongs to one thread,
 * because only then may it be aborted; the callers hand their work to that thread.
 */
@NullMarked
package io.lockstep.core.internal.nccl;

import org.jspecify.annotations.NullMarked;
