package io.lockstep.core.internal.control;

/**
 * A signature that a call sends to a peer, and the one that it needs back.
 *
 * @param peer the peer's rank in the whole communicator
 */
public record Expectation(int peer, String sent, String needed) {}
