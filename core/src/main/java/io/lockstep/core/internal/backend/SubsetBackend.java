package io.lockstep.core.internal.backend;

import io.lockstep.core.Placement;
import io.lockstep.core.internal.util.Waiter;
import java.util.List;

/** Some ranks of another backend, renumbered. It owns nothing. */
record SubsetBackend(Backend parent, List<Integer> members) implements Backend {
  @Override
  public String name() {
    return parent.name();
  }

  @Override
  public Placement placement() {
    return parent.placement();
  }

  @Override
  public void exchange(List<Transfer> sends, List<Transfer> receives, Waiter waiter) {
    parent.exchange(inParent(sends), inParent(receives), waiter);
  }

  @Override
  public void close() {}

  private List<Transfer> inParent(List<Transfer> transfers) {
    return transfers.stream().map(t -> new Transfer(members.get(t.peer()), t.region())).toList();
  }
}
