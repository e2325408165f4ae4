package io.lockstep.internal.matrix;

import io.lockstep.barrier.internal.plan.Layout;
import io.lockstep.barrier.internal.settings.Settings;

/**
 * How a matrix's rows are made, at first and after a loss. Its matrix calls one method at a time.
 */
interface Lineage {
  String description();

  /** Makes sure that these ranks hold every row. After {@link #free} it starts afresh. */
  Spread place(Layout layout, Settings settings);

  /** Learns that another's lineage keeps this one. */
  default void retain() {}

  void free();
}
