package io.lockstep.internal.vector;

import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.core.DataType;
import io.lockstep.core.LockstepException;
import io.lockstep.core.Placement;
import io.lockstep.core.internal.util.CallSite;
import io.lockstep.core.internal.vector.Block;
import io.lockstep.core.internal.vector.Distribution;
import io.lockstep.core.internal.vector.Expr;
import io.lockstep.internal.RowOrder;
import io.lockstep.internal.Session;
import io.lockstep.internal.run.Captured;
import io.lockstep.internal.run.Captures;
import io.lockstep.internal.run.RankScope;
import java.io.NotSerializableException;
import java.io.Serializable;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A vector that has blocks, or knows how to make them. On the driver it is thread-safe. Inside a
 * rank's function it has no session: it is a copy of a captured one, or was made there.
 */
final class Stored implements Captured, RowOrder.Dependent, Serializable {
  private static final long serialVersionUID = 1L;
  private static final AtomicLong SERIALS = new AtomicLong();

  /** The most steps that one lineage keeps on the heap. */
  static final int MAX_DEPTH = 10_000;

  /** The ranks that hold the blocks, as the driver knows them. */
  record Residence(
      long owner, List<Long> tokens, Distribution distribution, Placement placement, long checksum)
      implements Serializable {}

  private final transient @Nullable Session session;
  private final transient long serial = SERIALS.incrementAndGet();
  private final String name;
  private final DataType type;

  /** Lockstep made it to cut a long expression short, and may drop its blocks. */
  private final boolean intermediate;

  private final transient List<CompletableFuture<?>> readers = new ArrayList<>();
  private transient @Nullable Recipe recipe;
  private transient @Nullable Residence residence;
  private transient Address.@Nullable Held held;
  private Address.@Nullable OnShelf captured;
  private @Nullable Extent extent;
  private RowOrder order = RowOrder.NONE;
  private transient @Nullable Long checksum;
  private transient int depth;
  private long version;
  private boolean closed;
  private transient WeakReference<Object> claim = new WeakReference<>(null);
  private transient @Nullable Object claimWhilePinned;
  private transient int pins;
  private transient boolean unwanted;

  private Stored(
      @Nullable Session session,
      String name,
      DataType type,
      boolean intermediate,
      @Nullable Recipe recipe) {
    this.session = session;
    this.name = name;
    this.type = type;
    this.intermediate = intermediate;
    this.recipe = recipe;
    for (Input input : inputs()) depth = Math.max(depth, input.stored().retain() + 1);
  }

  /** A vector with no blocks yet, named for the user's line that asked for it. */
  static Stored of(@Nullable Session session, String what, DataType type, @Nullable Recipe recipe) {
    return new Stored(session, describe(what), type, false, recipe);
  }

  static String describe(String what) {
    return "the vector '%s' from %s".formatted(what, CallSite.find());
  }

  /** An expression of one step, which stands for a long one and keeps its operands. */
  static Expr<Input> intermediate(@Nullable Session session, Expr<Input> expr) {
    Recipe recipe =
        new Recipe.Fixed(
            Input.unclaimed(List.of(expr)),
            work -> work.first().compute(work.first().distribution(), work.first().placement()));
    var stored =
        new Stored(
            session, "the long expression from " + CallSite.find(), expr.type(), true, recipe);
    stored.extent = Extent.of(expr);
    stored.order = recipe.order();
    return stored.claimedBy(expr);
  }

  @Nullable Session sessionIfOnDriver() {
    return session;
  }

  @Override
  public Session session() {
    return Objects.requireNonNull(session);
  }

  DataType type() {
    return type;
  }

  /** Higher than those of its operands. */
  long serial() {
    return serial;
  }

  boolean isIntermediate() {
    return intermediate;
  }

  synchronized Extent extent() {
    return Objects.requireNonNull(extent);
  }

  @Override
  public synchronized RowOrder order() {
    return order;
  }

  @Override
  public synchronized boolean isOpen() {
    return !closed && !claim.refersTo(null);
  }

  /**
   * Takes the order of blocks that have just been made, and ends a lineage that has grown too long.
   */
  synchronized void built(RowOrder made) {
    setOrder(made);
    if (depth > MAX_DEPTH && !intermediate) {
      recipe = null;
      depth = 0;
    }
  }

  /** Notes the first values' checksum, and refuses others. */
  synchronized void checkSameValues(long built) {
    if (checksum != null && checksum != built) {
      throw new LockstepException(
          ("Cannot rebuild %s: the function given to map now gives other values. Use only functions that give the same values each time, with uniform or normal for random ones,"
                  + " or write the result to Parquet and read that.")
              .formatted(name));
    }
    checksum = built;
  }

  synchronized long version() {
    return version;
  }

  synchronized @Nullable Residence residence() {
    return residence;
  }

  /**
   * The first expression of a new vector, with the {@linkplain Input#claim claim} to its blocks.
   */
  synchronized Expr<Input> claimedBy(Object claimant) {
    claim = new WeakReference<>(claimant);
    return expr(claimant);
  }

  Expr<Input> expr(@Nullable Object claimant) {
    return Expr.input(new Input(this, version(), claimant), type);
  }

  /** The object whose garbage collection frees the blocks that are about to be made. */
  synchronized Object owner() {
    return Objects.requireNonNullElse(claim.get(), this);
  }

  synchronized List<Input> inputs() {
    return recipe == null ? List.of() : recipe.inputs();
  }

  synchronized Recipe recipe() {
    if (recipe == null) {
      throw new LockstepException(
          "Cannot rebuild %s, whose blocks are gone: %s. Make it again. To survive the loss of an executor, write it to Parquet and read that."
              .formatted(
                  name,
                  version > 0
                      ? "it was changed in place, so its source no longer gives its values"
                      : "it took more than %,d steps, which were not kept".formatted(MAX_DEPTH)));
    }
    return recipe;
  }

  synchronized void checkOpen() {
    if (closed) {
      throw new IllegalStateException(
          "Cannot use %s: it is closed. Close it later, or call materialize on what is computed from it first."
              .formatted(name));
    }
  }

  /** Whether these ranks hold it; with no layout, whether the rank of this thread does. */
  synchronized boolean isOn(@Nullable Layout layout) {
    return layout == null
        ? held != null || captured != null
        : residence != null && residence.tokens().equals(layout.tokens());
  }

  synchronized Address address() {
    if (session != null) {
      return new Address.OnShelf(Objects.requireNonNull(residence).owner(), version, name);
    }
    if (held == null && captured != null) {
      RankScope scope = RankScope.current();
      Address.Held found = captured.find(scope.rank());
      scope.own(Reading.of(List.of(found.block)));
      held = found;
    }
    return Objects.requireNonNull(held);
  }

  /** Takes over new blocks on the driver's behalf, unless another thread was quicker. */
  synchronized void settle(Residence built) {
    Residence loser =
        residence != null && residence.tokens().equals(built.tokens()) ? built : residence;
    if (loser != null) {
      session().cluster().freeLater(loser.owner());
    }
    if (!built.equals(loser)) {
      residence = built;
      setExtent(
          new Extent(
              built.distribution().length(), built.distribution().kind(), built.placement()));
    }
  }

  /** Takes over a new block inside a rank's function. */
  synchronized void settle(Block block) {
    held = new Address.Held(block);
    RankScope.current().own(held);
    setExtent(Extent.of(block));
  }

  /** Records a change in place: before it, on a rank, and after it, on the driver. */
  synchronized void changed(RowOrder values) {
    if (captured != null) {
      RankScope scope = RankScope.current();
      address().find(scope.rank()).version = captured.version() + 1;
      scope.changed(captured.owner(), values);
    }
    version++;
    recipe = null;
    depth = 0;
    setOrder(values);
  }

  synchronized void addReader(CompletableFuture<?> reader) {
    readers.removeIf(CompletableFuture::isDone);
    readers.add(reader);
  }

  /** Lets asynchronous reductions finish before a change. Their own waits have deadlines. */
  void awaitReaders() {
    CompletableFuture<?>[] pending;
    synchronized (this) {
      pending = readers.toArray(CompletableFuture<?>[]::new);
    }
    CompletableFuture.allOf(pending).exceptionally(theirOwnFailure -> null).join();
  }

  @Override
  public void restore(Layout layout) {
    checkOpen();
    awaitReaders();
    Lineage.restore(this, layout);
  }

  @Override
  public synchronized void afterRun(Map<Long, RowOrder> changedOwners) {
    RowOrder values = residence == null ? null : changedOwners.get(residence.owner());
    if (values != null) {
      changed(values);
    }
  }

  @Override
  public synchronized void pin() {
    if (pins++ == 0 && session != null) {
      claimWhilePinned = claim.get();
      if (claimWhilePinned == null) {
        // Only a recipe can still name it, and the cluster frees its blocks.
        closed = true;
        residence = null;
      }
    }
  }

  @Override
  public synchronized void unpin() {
    if (--pins == 0) {
      claimWhilePinned = null;
    }
    dropIfUnwanted();
  }

  /** Frees the blocks once no operation uses them. They can be made again. */
  synchronized void release() {
    unwanted = true;
    dropIfUnwanted();
  }

  void close() {
    Residence last;
    synchronized (this) {
      last = pins == 0 ? residence : null;
      closed = true;
      release();
    }
    if (last != null && !session().spark().sparkContext().isStopped()) {
      session().cluster().free(last.owner());
    }
  }

  @Override
  public String toString() {
    return name;
  }

  /** Becomes part of another vector's lineage, and says how many steps lie behind this one. */
  private synchronized int retain() {
    if (recipe != null) {
      recipe.retain();
    }
    return depth;
  }

  private void setOrder(RowOrder values) {
    if (session != null && !intermediate) {
      order.removeDependent(this);
      values.addDependent(this);
    }
    order = values;
  }

  private void setExtent(Extent built) {
    unwanted = closed;
    if (extent != null && extent.length() != built.length()) {
      long length = extent.length();
      release();
      throw new LockstepException(
          "Cannot rebuild %s: it had %d elements and now has %d. Use only functions that give the same values each time."
              .formatted(name, length, built.length()));
    }
    extent = built;
  }

  private void dropIfUnwanted() {
    if (!unwanted || pins > 0 || captured != null) {
      return;
    }
    if (residence != null && !session().spark().sparkContext().isStopped()) {
      session().cluster().freeLater(residence.owner());
    }
    if (held != null && RankScope.isActive()) {
      RankScope.current().free(held);
    }
    residence = null;
    held = null;
  }

  private synchronized Object writeReplace() throws NotSerializableException {
    if (session == null) {
      throw new NotSerializableException(
          name + " cannot leave its rank: assign it to a vector that the function captured");
    }
    Captures.note(this);
    var copy = new Stored(null, name, type, intermediate, null);
    copy.captured =
        residence == null ? null : new Address.OnShelf(residence.owner(), version, name);
    copy.extent = extent;
    copy.order = order;
    copy.version = version;
    copy.closed = closed;
    return copy;
  }
}
