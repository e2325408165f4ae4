package io.lockstep.core.internal.net;

import java.io.Serializable;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * Where a rank is.
 *
 * @param label its process as errors name it, such as {@code executor 4 on host-b}
 * @param endpoint its process's {@link Rendezvous}; null if all ranks share one process
 */
public record Member(String label, @Nullable InetSocketAddress endpoint) implements Serializable {}
