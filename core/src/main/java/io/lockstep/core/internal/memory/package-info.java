/**
 * Memory on the host and on a GPU: regions, the budgets that allocations are checked against, and
 * the buffers that users see.
 */
@NullMarked
package io.lockstep.core.internal.memory;

import org.jspecify.annotations.NullMarked;
