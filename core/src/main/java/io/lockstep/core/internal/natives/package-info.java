/**
 * Finds and opens the native libraries that Lockstep does not ship, and reaches the C library's
 * environment, which is where NCCL reads its settings.
 */
@NullMarked
package io.lockstep.core.internal.natives;

import org.jspecify.annotations.NullMarked;
