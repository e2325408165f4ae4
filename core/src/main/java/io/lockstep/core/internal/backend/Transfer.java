package io.lockstep.core.internal.backend;

import io.lockstep.core.internal.memory.Region;

/** One message to or from a peer. Both ends know its size in bytes. */
public record Transfer(int peer, Region region) {}
