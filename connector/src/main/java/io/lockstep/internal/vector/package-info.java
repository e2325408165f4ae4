/**
 * What is particular to vectors: their sources, their lazy expressions and the jobs on their
 * blocks. Their lifetime is in {@code resident}, and the maths in the core module.
 */
@NullMarked
package io.lockstep.internal.vector;

import org.jspecify.annotations.NullMarked;
