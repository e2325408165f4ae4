/**
 * How ranks find each other: a roster of members, and in each process a rendezvous that turns it
 * into authenticated sockets, or into shared objects between threads.
 */
@NullMarked
package io.lockstep.core.internal.net;

import org.jspecify.annotations.NullMarked;
