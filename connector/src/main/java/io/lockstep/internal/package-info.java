/**
 * What the public classes are made of. Nothing under this package is for users, and any of it may
 * change.
 */
@NullMarked
package io.lockstep.internal;

import org.jspecify.annotations.NullMarked;
