/** The one place that chooses between the host's kernels and the GPU's. */
@NullMarked
package io.lockstep.core.internal.compute;

import org.jspecify.annotations.NullMarked;
