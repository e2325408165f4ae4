/**
 * The communicator above the backends: it checks arguments, puts a rank's calls in order, and has
 * each one watched by the control channel.
 */
@NullMarked
package io.lockstep.core.internal.comm;

import org.jspecify.annotations.NullMarked;
