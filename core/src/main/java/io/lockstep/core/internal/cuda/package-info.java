/**
 * A rank's GPU, through JCuda's driver API: memory, pinned copies, and kernels that NVRTC compiles
 * for the device at hand. CUDA is first touched by a probe or by opening a device, never by loading
 * a class.
 */
@NullMarked
package io.lockstep.core.internal.cuda;

import org.jspecify.annotations.NullMarked;
