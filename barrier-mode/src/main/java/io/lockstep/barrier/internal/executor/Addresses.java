package io.lockstep.barrier.internal.executor;

import io.lockstep.barrier.internal.plan.ExecutorInfo;
import io.lockstep.barrier.internal.settings.Settings;
import io.lockstep.core.LockstepException;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.util.Comparator;
import java.util.Optional;
import java.util.stream.Stream;

/** Picks the address on which an executor's ranks listen. */
public final class Addresses {
  private Addresses() {}

  @SuppressWarnings("AddressSelection") // Spark's own services listen on the first address too.
  public static InetAddress of(ExecutorInfo executor, Settings settings) {
    String key = Settings.NETWORK_INTERFACE.key();
    Optional<String> name = settings.find(Settings.NETWORK_INTERFACE);
    try {
      if (name.isEmpty()) {
        return InetAddress.getByName(executor.host());
      }
      Optional<InetAddress> address =
          Stream.ofNullable(NetworkInterface.getByName(name.get()))
              .flatMap(NetworkInterface::inetAddresses)
              .min(Comparator.comparing(each -> !(each instanceof Inet4Address)));
      if (address.isEmpty()) {
        throw new LockstepException(
            "%s is '%s', but %s has no such interface with an address. Choose one of %s."
                .formatted(
                    key,
                    name.get(),
                    executor,
                    NetworkInterface.networkInterfaces().map(NetworkInterface::getName).toList()));
      }
      return address.get();
    } catch (IOException e) {
      throw new LockstepException(
          "Cannot find the address of %s (%s). Set %s.".formatted(executor, e, key), e);
    }
  }

  /** The interface of that address; empty if the host name leads to none of this machine's. */
  @SuppressWarnings("AddressSelection")
  static Optional<String> interfaceOf(ExecutorInfo executor, Settings settings) {
    Optional<String> named = settings.find(Settings.NETWORK_INTERFACE);
    if (named.isPresent()) {
      return named;
    }
    try {
      InetAddress address = InetAddress.getByName(executor.host());
      // Debian gives a host's name 127.0.1.1, which no interface lists.
      InetAddress listed = address.isLoopbackAddress() ? InetAddress.getLoopbackAddress() : address;
      return Optional.ofNullable(NetworkInterface.getByInetAddress(listed))
          .map(NetworkInterface::getName);
    } catch (IOException unresolved) {
      return Optional.empty();
    }
  }
}
