/**
 * What a backend supplies, and the collectives that are composed from it where it lacks one.
 * Arguments have been checked before they get here.
 */
@NullMarked
package io.lockstep.core.internal.backend;

import org.jspecify.annotations.NullMarked;
