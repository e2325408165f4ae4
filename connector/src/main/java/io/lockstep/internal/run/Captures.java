package io.lockstep.internal.run;

import io.lockstep.RankFunction;
import io.lockstep.barrier.internal.driver.Retry;
import io.lockstep.core.internal.util.CallSite;
import io.lockstep.core.internal.util.Serialization;
import io.lockstep.internal.RowOrder;
import io.lockstep.internal.Session;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Runs a user's function on every rank, with the vectors and matrices that it captured. */
public final class Captures {
  private static final ThreadLocal<Set<Captured>> FOUND = new ThreadLocal<>();

  private record Reply<T extends @Nullable Object>(T value, Map<Long, RowOrder> changed)
      implements Serializable {}

  private Captures() {}

  /** Called by data that is being serialized. */
  public static void note(Captured data) {
    Set<Captured> found = FOUND.get();
    if (found != null) {
      found.add(data);
    }
  }

  public static <T extends @Nullable Object> List<T> run(
      Session session, Retry retry, RankFunction<T> function) {
    Set<Captured> used = find(function);
    used.forEach(data -> session.checkSame(data.session()));
    RowOrder.examine(used.stream().map(Captured::order).toList());
    used.forEach(Captured::pin);
    try {
      List<Reply<T>> replies =
          session
              .cluster()
              .<Reply<T>>run(
                  session.settings(),
                  "run at " + CallSite.find(),
                  retry,
                  layout -> {
                    used.forEach(data -> data.restore(layout));
                    return (rank, comm) -> {
                      try (var scope = RankScope.enter(rank, comm)) {
                        return new Reply<T>(function.call(comm), scope.changedOwners());
                      }
                    };
                  });
      // The ranks send copies of the captured orders back.
      Map<RowOrder, RowOrder> originals = new HashMap<>();
      used.forEach(data -> originals.put(data.order(), data.order()));
      Map<Long, RowOrder> changed = new HashMap<>();
      List<T> values = new ArrayList<>();
      for (Reply<T> reply : replies) {
        reply
            .changed()
            .forEach(
                (owner, order) -> changed.put(owner, originals.getOrDefault(order, RowOrder.NONE)));
        values.add(reply.value());
      }
      used.forEach(data -> data.afterRun(changed));
      return Collections.unmodifiableList(values);
    } finally {
      used.forEach(Captured::unpin);
    }
  }

  private static Set<Captured> find(Object function) {
    Set<Captured> found = new LinkedHashSet<>();
    FOUND.set(found);
    try {
      Serialization.toBytes(function, "The function");
      return found;
    } finally {
      FOUND.remove();
    }
  }
}
