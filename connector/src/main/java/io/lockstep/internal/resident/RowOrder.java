package io.lockstep.internal.resident;

import io.lockstep.internal.catalyst.SourceOrder;
import java.io.Serializable;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What decided which row of a vector or a matrix has which index. Operands are paired by index, so
 * that is sound only if their orders are known to agree. Whatever is made row by row inherits the
 * order. Thread-safe.
 */
public final class RowOrder implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final AtomicLong IDS = new AtomicLong();

  /** Of values that belong to no source's rows, such as generated or sorted ones. */
  public static final RowOrder NONE = new RowOrder(0, Kind.NONE, "", null);

  /** A result takes the order of the operand whose kind comes last. */
  private enum Kind {
    NONE,
    ARRAY,
    LOADED,
    RELOADED
  }

  /**
   * Rises with time, and is the same in a rank's copy. Orders that need no telling apart have 0.
   */
  private final long id;

  private final Kind kind;
  private final String description;
  private final @Nullable String cacheVersion;
  private final transient Set<Resident> dependents =
      Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

  /** Not examined yet, since that may take a job. Until it is, the order counts as not fixed. */
  private transient @Nullable SourceOrder source;

  private volatile boolean fixed;
  private volatile Map<Integer, Integer> fileOrders = Map.of();

  private RowOrder(long id, Kind kind, String description, @Nullable String cacheVersion) {
    this.id = id;
    this.kind = kind;
    this.description = description;
    this.cacheVersion = cacheVersion;
  }

  /** Of an array, whose order is the user's business. */
  public static RowOrder ofArray(String description) {
    return new RowOrder(IDS.incrementAndGet(), Kind.ARRAY, description, null);
  }

  /**
   * Of values whose index has a meaning of its own, as that of an indexed load or a matrix's
   * columns.
   */
  public static RowOrder byIndex(String description) {
    var order = new RowOrder(0, Kind.LOADED, description, null);
    order.fixed = true;
    return order;
  }

  /** Of rows that have just been read. */
  static RowOrder loaded(String description, SourceOrder source) {
    var order =
        new RowOrder(
            IDS.incrementAndGet(),
            Kind.LOADED,
            description,
            source.isRepeatable() ? null : source.cacheVersion().orElse(null));
    order.source = source;
    return order;
  }

  /** Finds out on the driver what a rank's function must know to pair data in these orders. */
  static void examine(Collection<RowOrder> orders) {
    List<RowOrder> loads = orders.stream().filter(RowOrder::isOfALoad).distinct().toList();
    if (loads.size() > 1) {
      loads.forEach(RowOrder::isFixed);
    }
  }

  /** The order of the same rows after they were read again and came out differently. */
  RowOrder reloaded() {
    return new RowOrder(IDS.incrementAndGet(), Kind.RELOADED, description, null);
  }

  /**
   * The order of a result whose operands have this order and the other, which have been checked.
   */
  RowOrder with(RowOrder other) {
    return other.kind.compareTo(kind) > 0 || (other.kind == kind && other.id < id) ? other : this;
  }

  /** Refuses to pair rows that may not line up. */
  public void checkPairsWith(RowOrder other) {
    refuseOlderArray(other);
    other.refuseOlderArray(this);
    if (equals(other)
        || !isOfALoad()
        || !other.isOfALoad()
        || (cacheVersion != null && cacheVersion.equals(other.cacheVersion))) {
      return;
    }
    String cause;
    if (!isFixed() || !other.isFixed()) {
      cause =
          "The source of %s may give its rows in another order each time, as after a repartition, a join, an aggregate or a sort with ties"
              .formatted(isFixed() ? "the second" : "the first");
    } else if (fileOrders.entrySet().stream()
        .anyMatch(
            scan ->
                !scan.getValue()
                    .equals(other.fileOrders.getOrDefault(scan.getKey(), scan.getValue())))) {
      cause = "Spark split their files differently, and so read the rows in another order";
    } else {
      return;
    }
    throw new IllegalArgumentException(
        ("Cannot pair %s with %s: their rows may not line up. %s. Load the columns in one pass, with Lockstep.vectors or Lockstep.labeledMatrix,"
                + " or give the rows an order: sort by a unique key, or load vectors by an index column.")
            .formatted(description, other.description, cause));
  }

  /**
   * On the driver: notes, without keeping it reachable, what a change of this order would spoil.
   */
  void addDependent(Resident dependent) {
    if (isOfALoad() && id > 0) {
      dependents.add(dependent);
    }
  }

  void removeDependent(Resident dependent) {
    dependents.remove(dependent);
  }

  Optional<Resident> openDependent() {
    return Stream.of(dependents.toArray(new Resident[0])).filter(Resident::isOpen).findAny();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof RowOrder order && kind == order.kind && id == order.id;
  }

  @Override
  public int hashCode() {
    return Long.hashCode(id);
  }

  private boolean isOfALoad() {
    return kind == Kind.LOADED || kind == Kind.RELOADED;
  }

  private synchronized boolean isFixed() {
    if (source != null) {
      fileOrders = source.fileOrders();
      fixed = source.isFixed();
      source = null;
    }
    return fixed;
  }

  private void refuseOlderArray(RowOrder other) {
    if (kind == Kind.RELOADED && other.kind == Kind.ARRAY && other.id < id) {
      throw new IllegalArgumentException(
          "Cannot pair %s with %s: since that was made, the rows were lost and came back in another order. Make the vector again, or sort the matrix's source by a unique key."
              .formatted(description, other.description));
    }
  }
}
