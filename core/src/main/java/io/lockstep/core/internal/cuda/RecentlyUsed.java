package io.lockstep.core.internal.cuda;

import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;

/** Keeps the last few keys that were used, and says which one falls out. Not thread-safe. */
final class RecentlyUsed<K> {
  private final int capacity;
  private final Set<K> oldestFirst = new LinkedHashSet<>();

  RecentlyUsed(int capacity) {
    this.capacity = capacity;
  }

  /** Notes a use, and returns the key that no longer fits. */
  Optional<K> use(K key) {
    oldestFirst.remove(key);
    oldestFirst.add(key);
    if (oldestFirst.size() <= capacity) {
      return Optional.empty();
    }
    K oldest = oldestFirst.iterator().next();
    oldestFirst.remove(oldest);
    return Optional.of(oldest);
  }
}
