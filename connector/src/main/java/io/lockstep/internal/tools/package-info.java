/**
 * The launcher, its file input and the benchmarks. They ship in the jar, and nothing else imports
 * them.
 */
@NullMarked
package io.lockstep.internal.tools;

import org.jspecify.annotations.NullMarked;
