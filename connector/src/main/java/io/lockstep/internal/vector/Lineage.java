package io.lockstep.internal.vector;

import io.lockstep.barrier.internal.plan.Layout;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Makes the blocks that are missing: each once, and in the order in which they were first asked
 * for, which needs no more memory than it did then. It uses no recursion, since a loop of updates
 * leaves a lineage as long as the loop.
 */
final class Lineage {
  /** How many intermediate results of one chain keep their blocks. */
  private static final int GENERATIONS_KEPT = 3;

  private Lineage() {}

  /** The caller has pinned the vector. With no layout, this is inside a rank's function. */
  static void restore(Stored root, @Nullable Layout layout) {
    // Each missing vector with its operands, which stay pinned until it is built.
    SortedMap<Stored, List<Stored>> missing =
        new TreeMap<>(Comparator.comparingLong(Stored::serial));
    try {
      Deque<Stored> needed = new ArrayDeque<>(List.of(root));
      while (!needed.isEmpty()) {
        Stored stored = needed.pop();
        if (!missing.containsKey(stored) && !bringTo(layout, stored)) {
          List<Input> inputs = stored.recipe().inputs();
          inputs.forEach(Input::checkUnchanged);
          List<Stored> operands = inputs.stream().map(Input::stored).toList();
          operands.forEach(Stored::pin);
          missing.put(stored, operands);
          needed.addAll(operands);
        }
      }
      for (Stored stored : List.copyOf(missing.keySet())) {
        Engine.build(stored);
        missing.remove(stored).forEach(Stored::unpin);
        if (stored.isIntermediate()) {
          generations(List.of(stored)).get(GENERATIONS_KEPT).forEach(Stored::release);
        }
      }
    } finally {
      missing.values().forEach(operands -> operands.forEach(Stored::unpin));
    }
  }

  /** Frees the intermediate results behind these inputs. */
  static void releaseIntermediates(List<Input> inputs) {
    generations(inputs.stream().map(Input::stored).filter(Stored::isIntermediate).toList())
        .forEach(generation -> generation.forEach(Stored::release));
  }

  /** Puts the vector's blocks on these ranks, unless some of them are gone. */
  private static boolean bringTo(@Nullable Layout layout, Stored stored) {
    if (stored.isOn(layout)) {
      return true;
    }
    Stored.Residence was = stored.residence();
    if (layout == null || was == null || !layout.tokens().containsAll(was.tokens())) {
      return false;
    }
    Engine.spread(stored, was);
    return true;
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
