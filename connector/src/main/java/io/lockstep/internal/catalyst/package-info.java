/** Every use of Spark SQL's internals, which differ between Spark versions. */
@NullMarked
package io.lockstep.internal.catalyst;

import org.jspecify.annotations.NullMarked;
