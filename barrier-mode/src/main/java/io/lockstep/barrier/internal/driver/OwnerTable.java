package io.lockstep.barrier.internal.driver;

import io.lockstep.barrier.internal.executor.Owners;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The objects on the driver that own data on the ranks. Thread-safe. */
final class OwnerTable {
  private static final Logger LOG = LoggerFactory.getLogger(OwnerTable.class);

  private static final int MAX_DROPPED = 100;

  private record Entry(WeakReference<Object> owner, String description) {}

  private final Map<Long, Entry> entries = new HashMap<>();
  private final List<String> everDropped = new ArrayList<>();
  private long lastId;
  private long version;

  synchronized long add(Object owner, String description) {
    entries.put(++lastId, new Entry(new WeakReference<>(owner), description));
    return lastId;
  }

  synchronized void remove(long id) {
    entries.remove(id);
  }

  /** The owners that have not been closed, garbage-collected or not. */
  synchronized List<String> unclosed() {
    return Stream.concat(everDropped.stream(), entries.values().stream().map(Entry::description))
        .toList();
  }

  /** Who is alive now. An owner that has been garbage-collected is reported, and is not. */
  synchronized Owners snapshot() {
    entries
        .values()
        .removeIf(
            entry -> {
              boolean dropped = entry.owner().refersTo(null);
              if (dropped) {
                if (everDropped.size() < MAX_DROPPED) {
                  everDropped.add(entry.description());
                }
                LOG.warn(
                    "{} was never closed. Freeing it now; use try-with-resources to free it in time.",
                    entry.description());
              }
              return dropped;
            });
    return new Owners(++version, lastId, Set.copyOf(entries.keySet()));
  }
}
