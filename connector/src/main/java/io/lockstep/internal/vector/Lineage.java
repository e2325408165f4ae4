package io.lockstep.internal.vector;

import io.lockstep.barrier.internal.plan.Layout;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Makes the blocks that are missing, operands first. It uses no recursion, since a loop of updates
 * leaves a lineage as long as the loop.
 */
final class Lineage {
  /** How many intermediate results of one chain keep their blocks. */
  private static final int GENERATIONS_KEPT = 3;

  /** A vector that waits for its operands, and those of them that are pinned for it. */
  private record Frame(Stored stored, Iterator<Input> inputs, List<Stored> pinned) {}

  private Lineage() {}

  /** The caller has pinned the vector. With no layout, this is inside a rank's function. */
  static void restore(Stored root, @Nullable Layout layout) {
    Deque<Frame> stack = new ArrayDeque<>();
    try {
      visit(root, layout, stack);
      while (!stack.isEmpty()) {
        Frame frame = stack.element();
        if (frame.inputs().hasNext()) {
          Input input = frame.inputs().next();
          input.checkUnchanged();
          input.stored().pin();
          frame.pinned().add(input.stored());
          visit(input.stored(), layout, stack);
        } else {
          Engine.build(frame.stored());
          stack.pop().pinned().forEach(Stored::unpin);
          if (frame.stored().isIntermediate()) {
            generations(List.of(frame.stored())).get(GENERATIONS_KEPT).forEach(Stored::release);
          }
        }
      }
    } finally {
      stack.forEach(frame -> frame.pinned().forEach(Stored::unpin));
    }
  }

  /** Frees the intermediate results behind these inputs. */
  static void releaseIntermediates(List<Input> inputs) {
    generations(inputs.stream().map(Input::stored).filter(Stored::isIntermediate).toList())
        .forEach(generation -> generation.forEach(Stored::release));
  }

  private static void visit(Stored stored, @Nullable Layout layout, Deque<Frame> stack) {
    if (stored.isOn(layout)) {
      return;
    }
    Stored.Residence was = stored.residence();
    if (layout != null && was != null && layout.tokens().containsAll(was.tokens())) {
      Engine.spread(stored, was);
    } else {
      stack.push(new Frame(stored, stored.recipe().inputs().iterator(), new ArrayList<>()));
    }
  }

  /** These intermediate results, then those that they were made from, and so on. */
  private static List<List<Stored>> generations(List<Stored> newest) {
    Set<Stored> seen = new HashSet<>(newest);
    List<List<Stored>> generations = new ArrayList<>(List.of(newest));
    for (int age = 0; age < GENERATIONS_KEPT; age++) {
      generations.add(
          generations.get(age).stream()
              .flatMap(stored -> stored.inputs().stream())
              .map(Input::stored)
              .filter(Stored::isIntermediate)
              .filter(seen::add)
              .toList());
    }
    return generations;
  }
}
