/** Small tools that every layer uses: deadlines, polling waits, threads and serialization. */
@NullMarked
package io.lockstep.core.internal.util;

import org.jspecify.annotations.NullMarked;
