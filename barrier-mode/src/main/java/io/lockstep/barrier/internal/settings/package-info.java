/** Every {@code spark.lockstep.*} setting, with its default and description, in one place. */
@NullMarked
package io.lockstep.barrier.internal.settings;

import org.jspecify.annotations.NullMarked;
