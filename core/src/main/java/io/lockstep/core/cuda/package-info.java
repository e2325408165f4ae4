/**
 * For users who launch their own kernels on Lockstep's buffers, with JCuda's driver API. Nothing
 * else in the public API mentions JCuda.
 */
@NullMarked
package io.lockstep.core.cuda;

import org.jspecify.annotations.NullMarked;
